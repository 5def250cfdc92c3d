"""A game of Schnapsen by card names."""

from cardzoo.envs.compiled.structs import NONE, Seat
from cardzoo.envs.core.cards import SUIT_WORDS, SUITS, members
from cardzoo.envs.core.view import Area, Pile, Play, TableView, agent_name
from cardzoo.envs.schnapsen.spec import DECK
from cardzoo.envs.schnapsen.state import DEAL, State


def view(state: State, viewer: Seat | None) -> TableView:
    seats = tuple(_seat(state, seat, viewer) for seat in range(2))
    trick = () if state.led == NONE else (Play(1 - int(state.player), DECK.names[state.led]),)
    return TableView(_middle(state, viewer), seats, trick, SUITS[state.trump])


def _middle(state: State, viewer: Seat | None) -> Area:
    talon = [DECK.names[state.talon[place]] for place in range(state.talon_size)]
    face_down = tuple(talon[:0:-1])  # in drawing order
    piles = {
        "talon": Pile(face_down) if viewer is None else Pile(hidden=len(face_down), lies="stacked"),
        "face up": Pile(tuple(talon[:1]), lies="under" if state.closer == NONE else "over"),
        "led": Pile(() if state.led == NONE else (DECK.names[state.led],), lies="in the trick"),
        "out of play": Pile(DECK.names_in(state.set_aside), lies="gone"),
    }
    facts = {"trump": SUIT_WORDS[state.trump], "first lead": agent_name(state.first_leader)}
    if state.closer != NONE:
        trick = "a trick" if state.trick_at_close else "no trick"
        facts["closed by"] = f"{agent_name(state.closer)} against {state.points_at_close} points and {trick}"
    if state.must_lead != NONE:
        facts["must lead from the marriage in"] = SUIT_WORDS[state.must_lead]
    return Area(piles, facts, () if state.closer == NONE else ("Talon closed",))


def _seat(state: State, seat: Seat, viewer: Seat | None) -> Area:
    held, shown = int(state.hands[seat]), int(state.shown)
    if viewer in (seat, None):
        hand = Pile(DECK.names_in(held))
    else:
        face_down = sum(1 << int(state.talon[place]) for place in range(1, state.talon_size))
        excluded = int(state.excluded[seat]) & (face_down | held)
        hand = Pile(DECK.names_in(held & shown), (held & ~shown).bit_count(), DECK.names_in(excluded))

    facts = {"points": str(state.points[seat]) + ("" if state.has_trick[seat] else " (no trick)")}
    if state.pending[seat]:
        facts["pending"] = str(state.pending[seat])
    if state.marriages[seat]:
        facts["married in"] = " and ".join(SUIT_WORDS[suit] for suit in members(state.marriages[seat]))
    if held & shown:
        facts["has shown"] = " ".join(DECK.names_in(held & shown))
    if state.episode != DEAL:
        facts["score"] = f"{state.score[seat]} of {state.target}"
    return Area(
        {"hand": hand, "won": Pile(DECK.names_in(state.won[seat]), lies="gone")}, facts, _notes(state, seat)
    )


def _notes(state: State, seat: Seat) -> tuple[str, ...]:
    notes = (
        f"{state.points[seat]} points",
        f"{state.pending[seat]} pending" if state.pending[seat] else "",
        "closed" if state.closer == seat else "",
        "" if state.episode == DEAL else f"score {state.score[seat]}/{state.target}",
    )
    return tuple(filter(None, notes))
