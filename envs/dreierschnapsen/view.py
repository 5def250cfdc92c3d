"""A game of three-player Schnapsen by card names."""

from cardzoo.envs.compiled.structs import NONE, Seat
from cardzoo.envs.core.cards import SUIT_WORDS, SUITS, members
from cardzoo.envs.core.view import Area, Pile, Play, TableView, agent_name, counted
from cardzoo.envs.dreierschnapsen.contracts import RACES_TO_66, WITHOUT_TRUMPS
from cardzoo.envs.dreierschnapsen.spec import CONTRACTS, DECK, DOUBLES, PHASES, SEATS
from cardzoo.envs.dreierschnapsen.state import (
    DECLARER,
    DEFENDERS,
    DISCARDING,
    DOUBLING,
    PLAY,
    State,
    own_discards,
    shown_by,
    unseen_by,
)

CONTRACT_NAMES = tuple(name.capitalize() for name in CONTRACTS)


def view(state: State, viewer: Seat | None) -> TableView:
    middle = Area(_middle_piles(state, viewer), _middle_facts(state), _middle_notes(state))
    seats = tuple(
        Area(_seat_piles(state, seat, viewer), _seat_facts(state, seat), _seat_notes(state, seat))
        for seat in range(SEATS)
    )
    trick = [DECK.names[card] for card in (state.led, state.second) if card != NONE]
    plays = (Play((int(state.player) - len(trick) + at) % SEATS, card) for at, card in enumerate(trick))
    trump = SUITS[state.named_suit] if has_trumps(state) and not _bid_is_without_trumps(state) else ""
    return TableView(middle, seats, tuple(plays), trump)


def has_trumps(state: State) -> bool:
    unused = state.phase >= DOUBLING and state.contract in members(WITHOUT_TRUMPS)
    return state.named_suit != NONE and not unused


def _bid_is_without_trumps(state: State) -> bool:
    """From the end of the auction on. Until it names its contract, the declarer may still raise the bid."""
    return state.phase >= DISCARDING and state.contract in members(WITHOUT_TRUMPS)


def _pile(cards: int, visible: bool = True) -> Pile:
    return Pile(DECK.names_in(cards)) if visible else Pile(hidden=int(cards).bit_count())


def _middle_piles(state: State, viewer: Seat | None) -> dict[str, Pile]:
    open_trick = [int(card) for card in (state.led, state.second) if card != NONE]
    played = int(state.played[0] | state.played[1] | state.played[2])
    in_tricks = played & ~sum(1 << card for card in open_trick)
    face_down = _pile(state.face_down, viewer is None or own_discards(state, viewer) != 0)
    return {
        "talon": face_down if state.phase < DISCARDING else Pile(),
        "discards": face_down if state.phase >= DISCARDING else Pile(),
        "trick": Pile(tuple(DECK.names[card] for card in open_trick), lies="in the trick"),
        "declarer's tricks": Pile(DECK.names_in(state.declarer_won), lies="gone"),
        "defenders' tricks": Pile(DECK.names_in(in_tricks & ~int(state.declarer_won)), lies="gone"),
        "out of play": Pile(DECK.names_in(state.set_aside), lies="gone"),
    }


def _middle_facts(state: State) -> dict[str, str]:
    facts = {} if state.over else {"phase": PHASES[state.phase]}
    facts["forehand"] = agent_name(state.forehand)
    if state.named_suit != NONE:
        facts["trump"] = ("" if has_trumps(state) else "none, in place of ") + SUIT_WORDS[state.named_suit]
    if state.contract != NONE:
        label = "contract" if state.phase >= DOUBLING else "highest bid"
        facts[label] = f"{CONTRACT_NAMES[state.contract]} by {agent_name(state.declarer)}"
    for step in range(state.doubles):
        facts[f"{DOUBLES[step].replace('_', ' ')} by"] = agent_name(state.doublers[step])
    if state.phase == PLAY:
        for label, side in (("declarer's points", DECLARER), ("defenders' points", DEFENDERS)):
            tricks = counted(state.tricks[side], "trick")
            pending = f" and {state.pending[side]} pending" if state.pending[side] else ""
            facts[label] = f"{state.points[side]}{pending} ({tricks})"
    if state.must_lead != NONE:
        facts["must lead from the marriage in"] = SUIT_WORDS[state.must_lead]
    return facts


def _middle_notes(state: State) -> tuple[str, ...]:
    if state.phase < DISCARDING:
        return (PHASES[state.phase].capitalize(),)
    contract = CONTRACT_NAMES[state.contract] + (f" ×{1 << int(state.doubles)}" if state.doubles else "")
    notes = [contract if state.phase >= DOUBLING else f"Bid: {contract}"]
    if _bid_is_without_trumps(state):
        notes.append("No trumps")
        if state.phase < DOUBLING:
            notes.append(f"({SUIT_WORDS[state.named_suit]} were named)")
    if state.phase == PLAY:
        notes.append(f"Defenders: {', '.join(_takings(state, DEFENDERS))}")
    return tuple(notes)


def _takings(state: State, side: int) -> list[str]:
    racing = state.contract in members(RACES_TO_66)
    taken = f"{state.points[side]} points" if racing else counted(state.tricks[side], "trick")
    return [taken, f"{state.pending[side]} pending"] if state.pending[side] else [taken]


def _seat_piles(state: State, seat: Seat, viewer: Seat | None) -> dict[str, Pile]:
    held, shown = int(state.hands[seat]), shown_by(state, seat)
    if viewer is None or viewer == seat:
        hand = _pile(held)
    else:
        excluded = int(state.excluded[seat]) & unseen_by(state, viewer)
        hand = Pile(DECK.names_in(held & shown), (held & ~shown).bit_count(), DECK.names_in(excluded))
    return {"hand": hand, "to come": _pile(state.to_come[seat], viewer is None)}


def _seat_facts(state: State, seat: Seat) -> dict[str, str]:
    calls = [CONTRACT_NAMES[contract] for contract in members(state.bids[seat])]
    if seat in members(state.passed):
        calls.append("pass")
    facts = {
        "called": " then ".join(calls),
        "played": " ".join(DECK.names_in(state.played[seat])),
        "married in": " and ".join(SUIT_WORDS[suit] for suit in members(state.marriages[seat])),
        "has shown": " ".join(DECK.names_in(shown_by(state, seat))),
        "score": f"{state.score[seat]} of {state.target}" if state.is_match else "",
    }
    return {label: text for label, text in facts.items() if text}


def _seat_notes(state: State, seat: Seat) -> tuple[str, ...]:
    side = DECLARER if seat == state.declarer else DEFENDERS
    if state.phase < DISCARDING:
        notes = ["forehand"] * bool(seat == state.forehand)
        bids = [CONTRACT_NAMES[contract] for contract in members(state.bids[seat])]
        notes += ["passed"] if seat in members(state.passed) else bids[-1:]
    else:
        notes = ["declarer" if side == DECLARER else "defender"]
    if state.phase == PLAY and side == DECLARER:  # the defenders' are pooled, and stand in the middle
        notes += _takings(state, side)
    return (*notes, f"score {state.score[seat]}/{state.target}") if state.is_match else tuple(notes)
