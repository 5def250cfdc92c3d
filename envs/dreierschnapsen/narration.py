"""Three-player Schnapsen in words."""

from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType

from cardzoo.envs.compiled.structs import NONE
from cardzoo.envs.core.cards import SUIT_WORDS, SUITS, members
from cardzoo.envs.core.narration import Event, Narrator, Step, Topic, Voice, listed, spelled, winners
from cardzoo.envs.core.view import counted
from cardzoo.envs.dreierschnapsen import rulebook
from cardzoo.envs.dreierschnapsen.contracts import BETTLER, NORMAL, RACES_TO_66, SCHNAPSERS, ZEHNERGANG
from cardzoo.envs.dreierschnapsen.spec import CONTRACTS, DECK, SEATS, Options
from cardzoo.envs.dreierschnapsen.state import (
    AUCTION,
    DECLARER,
    DEFENDERS,
    DISCARDING,
    DOUBLING,
    MARRY,
    PASS,
    PLAY,
    TRUMP_CALL,
    State,
)
from cardzoo.envs.dreierschnapsen.view import CONTRACT_NAMES, has_trumps, view
from cardzoo.envs.schnapsen.narration import (
    marriage_label,
    told_choices,
    told_marriage,
    told_open_trick,
    told_trick,
)
from cardzoo.envs.schnapsen.rulebook import card_points
from cardzoo.envs.schnapsen.state import OUT

_TASKS = ("name trumps", "bid or pass", "discard", "name the contract", "double or pass")
_DOUBLES = ("double", "redouble", "double again")


class DreierschnapsenNarrator(Narrator):
    title = "Three-player Schnapsen"
    short_game = MappingProxyType({"episode": "deal", "target": None})
    first_game = MappingProxyType({"bettler": False})
    option_words = rulebook.OPTION_WORDS
    glossary = rulebook.GLOSSARY
    chapters = CONTRACT_NAMES

    def rulebook(self, options: Options) -> Iterator[Topic]:
        return rulebook.topics(options)

    def chapter_of(self, state: State) -> int:
        return int(state.contract)

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        yield Event(
            f"{voice.does(state.forehand, 'are')} forehand.",
            f"One player will take on a contract. {card_points(len(DECK))}",
        )
        if state.phase == PLAY:
            contract = CONTRACT_NAMES[state.contract]
            yield Event(f"{voice.does(state.declarer, 'play')} {contract}.", rulebook.goal(state.contract))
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
        else:
            task = (
                "open the auction"
                if state.phase == AUCTION and state.contract == NONE
                else _TASKS[state.phase]
            )
        return f"{voice.does(state.player, 'are')} to {task}."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        seat, waiting = state.player, self.waiting(state, voice)
        if state.phase == PLAY:
            held = int(state.hands[seat]).bit_count()
            return told_choices(seat, legal, voice, held=held, leading=state.led == NONE)
        if state.phase == DISCARDING:
            return f"{waiting[:-1]} {'one more card' if state.face_down else 'any two cards'}."
        if state.phase == DOUBLING:
            return waiting
        if legal == ["pass"]:
            return f"{voice.does(seat, 'have')} no higher bid, and must pass."
        values = (name.rpartition(":")[2] for name in legal if name != "pass")
        words = (
            SUIT_WORDS[SUITS.index(each)] if state.phase == TRUMP_CALL else each.capitalize()
            for each in values
        )
        return f"{waiting[:-1]}: {listed(words, 'or')}."

    def offer(self, state: State, name: str) -> Event:
        kind, _, value = name.partition(":")
        if kind == "bid":
            contract = list(CONTRACTS).index(value)
            return Event(f"{value.capitalize()} ({rulebook.worth(contract)})", rulebook.goal(contract))
        if kind == "trump":
            return Event(SUIT_WORDS[SUITS.index(value)].capitalize())
        if kind == "double":
            return Event(
                _DOUBLES[state.doubles].capitalize(), "The deal then counts twice as much, for either side."
            )
        return Event("Pass") if kind == "pass" else Event(marriage_label(name), rulebook.MARRYING)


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
        yield Event(
            f"{voice.does(seat, 'bid')} {CONTRACT_NAMES[after.contract]}.", rulebook.goal(after.contract)
        )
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
    raised = "" if named == bid else f", up from {CONTRACT_NAMES[bid]}"
    yield Event(
        f"{voice.does(step.seat, 'name')} the contract: {CONTRACT_NAMES[named]}{raised}.",
        f"The declarer plays its bid, or a higher contract. {rulebook.goal(named)}",
    )


def _doubling(step: Step, voice: Voice) -> Iterator[Event]:
    seat, action, _, before, after = step
    verb, *again = _DOUBLES[before.doubles].split()
    rule = rulebook.DOUBLING_ORDER
    if action == PASS:
        yield Event(f"{voice.does(seat, 'decline')} to {_DOUBLES[before.doubles]}.", rule)
    else:
        yield Event(
            f"{' '.join([voice.does(seat, verb), *again])}: the deal counts ×{1 << int(after.doubles)}.", rule
        )
    if after.phase == PLAY:
        first = (
            "Forehand leads first in a contract with"
            if has_trumps(after)
            else "The declarer leads first without"
        )
        yield Event("Play begins.", f"{first} trumps. {rulebook.FOLLOWING}")


def _play(step: Step, voice: Voice) -> Iterator[Event]:
    seat, action, name, before, after = step
    if action >= MARRY:
        gained, waiting = (
            int(each.sum()) for each in (after.points - before.points, after.pending - before.pending)
        )
        yield Event(told_marriage(step, voice, gained, waiting), rulebook.MARRYING)
        return
    yield Event(f"{voice.does(seat, 'lead' if before.led == NONE else 'play')} {spelled(name)}.")
    if before.second != NONE:
        yield _trick(step, voice)


def _trick(step: Step, voice: Voice) -> Event:
    seat, _, name, before, after = step
    winner, cards = int(after.player), (DECK.names[before.led], DECK.names[before.second], name)
    won_by, trump = cards[(winner - seat - 1) % SEATS], SUITS[after.named_suit] if has_trumps(after) else ""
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
    outcome = f"{voice.does(after.declarer, 'make' if made else 'lose')} the {CONTRACT_NAMES[contract]}"
    yield Event(f"{outcome}: {_reason(after, made)}.", rulebook.goal(contract))
    rule = f"{rulebook.SCORING} {rulebook.SCORING_NORMAL}" if contract == NORMAL else rulebook.SCORING
    doubled = f" ({max(gains) >> int(after.doubles)} ×{1 << int(after.doubles)})" if after.doubles else ""
    yield Event(
        f"{voice.all_do(winners(gains), 'score')} {counted(max(gains), 'game point')}{doubled}.", rule
    )
    if after.is_match:
        yield Event(f"The score is {_scores(after, voice)}.", rulebook.winning(after.target))


def _reason(state: State, made: bool) -> str:
    who, side = ("the declarer", DECLARER) if made else ("the defenders", DEFENDERS)
    if (
        state.contract in members(RACES_TO_66)
        and state.points[side] >= OUT
        and (made or state.contract == NORMAL)
    ):
        against = f"{state.points[1 - side]}" if state.tricks[1 - side] else "no trick"
        return f"{who} reached {state.points[side]} points against {against}"
    if state.contract == NORMAL:
        return f"nobody reached {OUT}, and {who} took the last trick"
    if state.contract == BETTLER:
        return f"the declarer took {'no' if made else 'a'} trick"
    if state.contract in members(SCHNAPSERS) and not state.tricks[DEFENDERS]:
        return f"four tricks brought only {state.points[DECLARER]} points"
    return "the declarer took every trick" if made else "the defenders took a trick"
