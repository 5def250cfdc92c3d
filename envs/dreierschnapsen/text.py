"""Three-player Schnapsen in words: the table by card names, the rules for a newcomer, and what happens."""

from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType

from cardzoo.envs.arrays import NONE, Seat
from cardzoo.envs.cards import SUIT_WORDS, SUITS, members, spelled, suit_word
from cardzoo.envs.dreierschnapsen.spec import CONTRACTS, DECK, DOUBLES, PHASES, SEATS, Options
from cardzoo.envs.dreierschnapsen.state import (
    AUCTION,
    BETTLER,
    CONTRACT_COUNT,
    DECLARER,
    DEFENDERS,
    DISCARDING,
    DOUBLING,
    FOREHANDS,
    MARRY,
    NORMAL,
    OTHERS,
    PASS,
    PLAY,
    RACES_TO_66,
    SCHNAPSERS,
    TRUMP_CALL,
    VALUES,
    WITHOUT_TRUMPS,
    ZEHNERGANG,
    State,
    own_discards,
    shown_by,
    unseen_by,
)
from cardzoo.envs.schnapsen.state import OUT
from cardzoo.envs.schnapsen.text import (
    MARRIAGE,
    TRICK_TERMS,
    card_points,
    marriage_label,
    told_choices,
    told_marriage,
    told_open_trick,
    told_trick,
)
from cardzoo.envs.text.narration import Event, Narrator, OptionWords, Step, Topic, Voice, listed, winners
from cardzoo.envs.view import Area, Pile, Play, TableView, agent_name, counted

_CONTRACT_NAMES = tuple(name.capitalize() for name in CONTRACTS)

_SCHNAPSER = "reach 66 within four tricks, and lose none on the way"
_GOALS = (
    "reach 66 before the defenders do",
    "take no trick, with no trumps",
    _SCHNAPSER,
    "take every trick, with no trumps",
    "take every trick, with no trumps and the ace as the lowest rank",
    _SCHNAPSER,
    "take every trick",
    "take every trick",
)
_MARRYING = f"{MARRIAGE} They count once the side has a trick, and one of the two must be led."
_FOLLOWING = "A player must follow suit, or else trump, and must beat the best card so far if it can."
_DOUBLING_ORDER = "A defender may double, then the declarer may redouble, then a defender may double again."
_SCORING = "The declarer scores a contract that is made, and each defender one that is lost."
_SCORING_NORMAL = "Going out in Normal scores 3 against no trick, 2 against under 33, and all else 1."

_GLOSSARY = {
    "forehand": "Forehand is the player who names trumps and bids first. It moves on one seat each deal.",
    "contract": "A contract is what one player undertakes to do alone, against the other two.",
    **TRICK_TERMS,
    "declarer": "The declarer is the highest bidder. The other two are the defenders.",
    "talon": "The talon is the two cards left face down after the deal.",
    "game point": "Game points are the prize for winning a deal. A higher contract is worth more.",
}
_OPTION_WORDS = {
    "episode": OptionWords(
        "Play",
        "A match adds up the game points of several deals.",
        {"deal": "one deal", "match": "a match"},
    ),
    "target": OptionWords("Up to", "The score that ends a match."),
    "bettler": OptionWords(
        "Bettler",
        "A bid to take no trick. It so often outbids the basic game that it is best left for later.",
        {True: "allowed", False: "left out"},
    ),
}

_TASKS = ("name trumps", "bid or pass", "discard", "name the contract", "double or pass")
_DOUBLES = ("double", "redouble", "double again")


def view(state: State, viewer: Seat | None) -> TableView:
    middle = Area(_middle_piles(state, viewer), _middle_facts(state), _middle_notes(state))
    seats = tuple(
        Area(_seat_piles(state, seat, viewer), _seat_facts(state, seat), _seat_notes(state, seat))
        for seat in range(SEATS)
    )
    trick = [DECK.names[card] for card in (state.led, state.second) if card != NONE]
    plays = (Play((int(state.player) - len(trick) + at) % SEATS, card) for at, card in enumerate(trick))
    trump = SUITS[state.named_suit] if _has_trumps(state) and not _bid_is_without_trumps(state) else ""
    return TableView(middle, seats, tuple(plays), trump)


class DreierschnapsenNarrator(Narrator):
    title = "Three-player Schnapsen"
    short_game = MappingProxyType({"episode": "deal", "target": None})
    first_game = MappingProxyType({"bettler": False})
    option_words = _OPTION_WORDS
    glossary = _GLOSSARY
    chapters = _CONTRACT_NAMES

    def rulebook(self, options: Options) -> Iterator[Topic]:
        yield Topic(
            "The aim",
            f"Win the auction and make your contract, or help to break another's. {_winning(options.target)}",
        )
        yield Topic(
            "The cards",
            f"{card_points(len(DECK))} Forehand names the suit of one of its first three cards "
            "as trumps, and then each player gets three more.",
        )
        yield Topic(
            "The auction",
            "Forehand must bid. In turn, each bids higher or passes for good. The last one in takes the "
            f"talon, discards any two cards, and names its bid or a higher contract. {_DOUBLING_ORDER}",
        )
        contracts = (each for each in range(CONTRACT_COUNT) if options.bettler or each != BETTLER)
        yield Topic("Contracts, lowest first", "\n".join(map(_goal, contracts)))
        yield Topic(
            "Tricks",
            "Forehand leads first with trumps, and the declarer without. "
            f"{_FOLLOWING} The highest trump wins, or else the highest card of the suit led. The winner "
            "leads next, and the defenders pool their tricks.",
        )
        yield Topic(
            "Marriages", f"Show one before you lead, in Normal, Schnapser or Kontraschnapser. {_MARRYING}"
        )
        yield Topic("Scoring", f"{_SCORING} {_SCORING_NORMAL} If nobody reaches 66, the last trick wins it.")

    def chapter_of(self, state: State) -> int:
        return int(state.contract)

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        yield Event(
            f"{voice.does(state.forehand, 'are')} forehand.",
            f"One player will take on a contract. {card_points(len(DECK))}",
        )
        if state.phase == PLAY:
            contract = _CONTRACT_NAMES[state.contract]
            yield Event(f"{voice.does(state.declarer, 'play')} {contract}.", _goal(state.contract))
            yield from told_open_trick(view(state, voice.viewer).trick, voice)

    def events(self, step: Step, voice: Voice) -> Iterator[Event]:
        told = (_trump_call, _auction, _discard, _naming, _doubling, _play)[step.before.phase]
        return told(step, voice)

    def outcome(self, step: Step, voice: Voice) -> Iterable[Event]:
        return _end_of_deal(step.before, step.after, voice) if step.after.over else ()

    def result(self, state: State, payoffs: Sequence[float], voice: Voice) -> str:
        won = winners(payoffs)
        if not state.is_match:
            prize = counted(state.score[won[0]], "game point") + (" each" if len(won) > 1 else "")
            return f"{voice.all_do(won, 'win')} the deal, for {prize}."
        verdict = f"{voice.all_do(won, 'win')} the match" if won else "The match is drawn"
        return f"{verdict}: {_scores(state, voice)}."

    def waiting(self, state: State, voice: Voice) -> str:
        if state.phase == PLAY:
            task = "lead" if state.led == NONE else "follow"
        elif state.phase == DOUBLING:
            task = f"{_DOUBLES[state.doubles]} or pass"
        elif state.phase == AUCTION and state.contract == NONE:
            task = "open the auction"
        else:
            task = _TASKS[state.phase]
        return f"{voice.does(state.player, 'are')} to {task}."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        if state.phase == PLAY:
            return told_choices(state, legal, voice)
        waiting = self.waiting(state, voice)
        if state.phase == DISCARDING:
            return f"{waiting[:-1]} {'one more card' if state.face_down else 'any two cards'}."
        if state.phase == DOUBLING:
            return waiting
        if legal == ["pass"]:
            return f"{voice.does(state.player, 'have')} no higher bid, and must pass."
        values = (name.rpartition(":")[2] for name in legal if name != "pass")
        words = (suit_word(each) if state.phase == TRUMP_CALL else each.capitalize() for each in values)
        return f"{waiting[:-1]}: {listed(words, 'or')}."

    def offer(self, state: State, name: str) -> Event:
        kind, _, value = name.partition(":")
        if kind == "bid":
            contract = list(CONTRACTS).index(value)
            return Event(f"{value.capitalize()} ({_worth(contract)})", _goal(contract))
        if kind == "trump":
            return Event(suit_word(value).capitalize())
        if kind == "double":
            return Event(
                _DOUBLES[state.doubles].capitalize(), "The deal then counts twice as much, for either side."
            )
        return Event("Pass") if kind == "pass" else Event(marriage_label(name), _MARRYING)


def _has_trumps(state: State) -> bool:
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
        facts["trump"] = ("" if _has_trumps(state) else "none, in place of ") + SUIT_WORDS[state.named_suit]
    if state.contract != NONE:
        label = "contract" if state.phase >= DOUBLING else "highest bid"
        facts[label] = f"{_CONTRACT_NAMES[state.contract]} by {agent_name(state.declarer)}"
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
    contract = _CONTRACT_NAMES[state.contract] + (f" ×{1 << int(state.doubles)}" if state.doubles else "")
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
    calls = [_CONTRACT_NAMES[contract] for contract in members(state.bids[seat])]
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
        bids = [_CONTRACT_NAMES[contract] for contract in members(state.bids[seat])]
        notes += ["passed"] if seat in members(state.passed) else bids[-1:]
    else:
        notes = ["declarer" if side == DECLARER else "defender"]
    if state.phase == PLAY and side == DECLARER:  # the defenders' are pooled, and stand in the middle
        notes += _takings(state, side)
    return (*notes, f"score {state.score[seat]}/{state.target}") if state.is_match else tuple(notes)


def _worth(contract: int) -> str:
    return "1 to 3" if contract == NORMAL else str(VALUES[contract])


def _goal(contract: int) -> str:
    task = f"{_CONTRACT_NAMES[contract]} is worth {_worth(contract)}: the declarer must {_GOALS[contract]}."
    if contract not in members(OTHERS):
        return f"{task} Only forehand may bid it."
    return task if contract in members(FOREHANDS) else f"{task} Forehand may not bid it."


def _winning(target: int | None) -> str:
    if target is None:
        return "The game is a single deal. People usually play a match, to 24 game points."
    return f"Game points add up from deal to deal. Once a score has reached {target}, the highest wins."


def _scores(state: State, voice: Voice) -> str:
    return voice.each_with(state.score[seat] for seat in range(SEATS))


def _cards(cards: int) -> str:
    return listed(map(spelled, DECK.names_in(cards)))


def _trump_call(step: Step, voice: Voice) -> Iterator[Event]:
    yield Event(
        f"{voice.does(step.seat, 'name')} {SUIT_WORDS[step.after.named_suit]} as trumps.",
        "Forehand names the suit of one of its first three cards.",
    )
    text = "Each player picks up three more cards."
    if voice.viewer is not None:
        text += f" {voice.does(voice.viewer, 'get')} {_cards(step.before.to_come[voice.viewer])}."
    yield Event(text, "The auction follows, and forehand has to bid.")


def _auction(step: Step, voice: Voice) -> Iterator[Event]:
    seat, action, _, before, after = step
    if action == PASS:
        yield Event(f"{voice.does(seat, 'pass')}.", "A player who passes is out of the auction.")
    else:
        yield Event(f"{voice.does(seat, 'bid')} {_CONTRACT_NAMES[after.contract]}.", _goal(after.contract))
    if after.phase != AUCTION:
        declarer = after.declarer
        talon = f"the talon: {_cards(before.face_down)}" if voice.sees(declarer) else "the talon"
        yield Event(
            f"{voice.does(declarer, 'are')} the declarer, and {voice.verb(declarer, 'take')} {talon}.",
            "The last player in the auction takes the two spare cards, and then discards any two.",
        )


def _discard(step: Step, voice: Voice) -> Iterator[Event]:
    card = spelled(step.name) if voice.sees(step.seat) else "a card"
    yield Event(
        f"{voice.does(step.seat, 'discard')} {card}.", "Discards lie face down, and count for nobody."
    )


def _naming(step: Step, voice: Voice) -> Iterator[Event]:
    named, bid = step.after.contract, step.before.contract
    raised = "" if named == bid else f", up from {_CONTRACT_NAMES[bid]}"
    yield Event(
        f"{voice.does(step.seat, 'name')} the contract: {_CONTRACT_NAMES[named]}{raised}.",
        f"The declarer plays its bid, or a higher contract. {_goal(named)}",
    )


def _doubling(step: Step, voice: Voice) -> Iterator[Event]:
    seat, action, _, before, after = step
    if action == PASS:
        yield Event(f"{voice.does(seat, 'decline')} to {_DOUBLES[before.doubles]}.", _DOUBLING_ORDER)
    else:
        verb, *again = _DOUBLES[before.doubles].split()
        doubles = " ".join([voice.does(seat, verb), *again])
        yield Event(f"{doubles}: the deal counts ×{1 << int(after.doubles)}.", _DOUBLING_ORDER)
    if after.phase == PLAY and _has_trumps(after):
        yield Event("Play begins.", f"Forehand leads first in a contract with trumps. {_FOLLOWING}")
    elif after.phase == PLAY:
        yield Event("Play begins.", f"The declarer leads first without trumps. {_FOLLOWING}")


def _play(step: Step, voice: Voice) -> Iterator[Event]:
    seat, action, name, before, _ = step
    if action >= MARRY:
        yield Event(told_marriage(step, voice), _MARRYING)
        return
    yield Event(f"{voice.does(seat, 'lead' if before.led == NONE else 'play')} {spelled(name)}.")
    if before.second != NONE:
        yield _trick(step, voice)


def _trick(step: Step, voice: Voice) -> Event:
    seat, _, name, before, after = step
    winner, cards = int(after.player), (DECK.names[before.led], DECK.names[before.second], name)
    won_by, trump = cards[(winner - seat - 1) % SEATS], SUITS[after.named_suit] if _has_trumps(after) else ""
    text = f"{voice.does(winner, 'take')} the trick with {spelled(won_by)}"
    if after.contract in members(RACES_TO_66):
        side = DECLARER if winner == after.declarer else DEFENDERS
        married = int(before.pending[side] - after.pending[side])
        worth = int(after.points[side] - before.points[side]) - married
        total = f"The {'declarer has' if side == DECLARER else 'defenders have'} {after.points[side]}"
        text += f", for {worth} points{f' plus {married} from marrying' if married else ''}. {total}"
    rule = told_trick(won_by, cards[0], cards, trump)
    if trump and trump != cards[0][1] and [card[1] for card in cards].count(trump) > 1:
        rule = "The highest trump wins."
    if after.contract == ZEHNERGANG:
        rule = "The highest card of the suit led wins, and in Zehnergang the ace is the lowest."
    return Event(f"{text}.", rule)


def _end_of_deal(before: State, after: State, voice: Voice) -> Iterator[Event]:
    gains = [int(after.score[seat] - before.score[seat]) for seat in range(SEATS)]
    made, contract = gains[after.declarer] > 0, int(after.contract)
    outcome = f"{voice.does(after.declarer, 'make' if made else 'lose')} the {_CONTRACT_NAMES[contract]}"
    yield Event(f"{outcome}: {_reason(after, made)}.", _goal(contract))
    rule = f"{_SCORING} {_SCORING_NORMAL}" if contract == NORMAL else _SCORING
    doubled = f" ({max(gains) >> int(after.doubles)} ×{1 << int(after.doubles)})" if after.doubles else ""
    yield Event(
        f"{voice.all_do(winners(gains), 'score')} {counted(max(gains), 'game point')}{doubled}.", rule
    )
    if after.is_match:
        yield Event(f"The score is {_scores(after, voice)}.", _winning(after.target))


def _reason(state: State, made: bool) -> str:
    who, side = ("the declarer", DECLARER) if made else ("the defenders", DEFENDERS)
    reached = state.contract in members(RACES_TO_66) and state.points[side] >= OUT
    if reached and (made or state.contract == NORMAL):
        against = f"{state.points[1 - side]}" if state.tricks[1 - side] else "no trick"
        return f"{who} reached {state.points[side]} points against {against}"
    if state.contract == NORMAL:
        return f"nobody reached {OUT}, and {who} took the last trick"
    if state.contract == BETTLER:
        return f"the declarer took {'no' if made else 'a'} trick"
    if state.contract in members(SCHNAPSERS) and not state.tricks[DEFENDERS]:
        return f"four tricks brought only {state.points[DECLARER]} points"
    return "the declarer took every trick" if made else "the defenders took a trick"
