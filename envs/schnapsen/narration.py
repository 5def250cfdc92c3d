"""Schnapsen in words."""

from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType

from cardzoo.envs.compiled.structs import NONE, Seat
from cardzoo.envs.core.cards import SUIT_WORDS, SUITS
from cardzoo.envs.core.narration import Event, Narrator, Step, Topic, Voice, listed, spelled, winners
from cardzoo.envs.core.view import Play, counted
from cardzoo.envs.schnapsen import rulebook
from cardzoo.envs.schnapsen.scoring import HALFWAY
from cardzoo.envs.schnapsen.spec import DECK, EPISODES, RULE_SETS, Options
from cardzoo.envs.schnapsen.state import CLAIM, CLOSE, DEAL, EXCHANGE, HOUSE, MARRY, MATCH, OUT, POINTS, State
from cardzoo.envs.schnapsen.view import view

_OFFERS = {
    "exchange": Event("Exchange the jack", rulebook.EXCHANGING),
    "close": Event("Close the talon", rulebook.CLOSING),
    "claim": Event(f"Claim {OUT}", rulebook.CLAIMING),
}
_GOING_OUT, _GOOD_CLOSE, _FAILED_CLOSE, _LAST_TRICK = range(4)


class SchnapsenNarrator(Narrator):
    title = "Schnapsen"
    long_game = MappingProxyType({"episode": "match"})
    short_game = MappingProxyType({"episode": "deal", "target": None})
    option_words = rulebook.OPTION_WORDS
    glossary = rulebook.GLOSSARY
    chapters = ("Going out", "Closing the talon", "A close that fails", "The last trick")

    def rulebook(self, options: Options) -> Iterator[Topic]:
        return rulebook.topics(options)

    def chapter_of(self, state: State) -> int:
        return _ending(state)

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        face_up = f": {_card(state.talon[0])} lies face up with the talon" if state.talon_size else ""
        yield Event(
            f"{SUIT_WORDS[state.trump].capitalize()} are trumps{face_up}.",
            f"The first to {OUT} points wins the deal. {rulebook.card_points(int(state.deck).bit_count())}",
        )
        yield from told_open_trick(view(state, voice.viewer).trick, voice)

    def events(self, step: Step, voice: Voice) -> Iterator[Event]:
        seat, action, _, before, after = step
        if action == EXCHANGE:
            swap = f"{_card(after.talon[0])} for {_card(before.talon[0])}"
            yield Event(f"{voice.does(seat, 'exchange')} {swap}.", _OFFERS["exchange"].rule)
        elif action == CLOSE:
            yield Event(f"{voice.does(seat, 'close')} the talon.", _OFFERS["close"].rule)
        elif action == CLAIM:
            yield Event(f"{voice.does(seat, 'claim')}.", _OFFERS["claim"].rule)
        elif action >= MARRY:
            gained, waiting = (
                int(each[seat]) for each in (after.points - before.points, after.pending - before.pending)
            )
            yield Event(
                told_marriage(step, voice, gained, waiting), rulebook.marrying(RULE_SETS[before.rules])
            )
        elif before.led == NONE:
            yield Event(f"{voice.does(seat, 'lead')} {spelled(step.name)}.")
        else:
            yield Event(f"{voice.does(seat, 'play')} {spelled(step.name)}.")
            yield from _trick(step, voice)

    def outcome(self, step: Step, voice: Voice) -> Iterable[Event]:
        return _end_of_deal(step.before, step.after, voice) if step.after.over else ()

    def result(self, state: State, payoffs: Sequence[float], voice: Voice) -> str:
        (winner,) = winners(payoffs)
        if state.episode == DEAL:
            return f"{voice.does(winner, 'win')} the deal, for {counted(int(payoffs[winner]), 'game point')}."
        contest = "match" if state.episode == MATCH else "race"
        return (
            f"{voice.does(winner, 'win')} the {contest}, {state.score[winner]} to {state.score[1 - winner]}."
        )

    def waiting(self, state: State, voice: Voice) -> str:
        return f"{voice.does(state.player, 'are')} to {'lead' if state.led == NONE else 'follow'}."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        held = int(state.hands[state.player]).bit_count()
        return told_choices(state.player, legal, voice, held=held, leading=state.led == NONE)

    def offer(self, state: State, name: str) -> Event:
        return _OFFERS.get(name) or Event(marriage_label(name), rulebook.marrying(RULE_SETS[state.rules]))


def marriage_label(name: str) -> str:
    return f"Marry in {SUIT_WORDS[SUITS.index(name[-1])]}" if name.startswith("marry:") else ""


def told_open_trick(trick: Sequence[Play], voice: Voice) -> Iterator[Event]:
    """For a position that begins in the middle of a trick."""
    for place, (seat, card, _) in enumerate(trick):
        yield Event(f"{voice.does(seat, 'have')} {'played' if place else 'led'} {spelled(card)}.")


def told_marriage(step: Step, voice: Voice, gained: int, waiting: int) -> str:
    couple = listed(spelled(rank + step.name[-1]) for rank in "KQ")
    worth = f"{gained} points" if gained else f"{waiting} points, which don't count yet"
    return f"{voice.does(step.seat, 'marry')} {couple} for {worth}."


def told_choices(seat: Seat, legal: Sequence[str], voice: Voice, *, held: int, leading: bool) -> str:
    """For a turn at a trick, in either kind of Schnapsen."""
    cards = [spelled(name) for name in legal if name in DECK.names]
    verb = "lead" if leading else "follow with"
    who = "You" if seat == voice.you else voice.name(seat)
    text = (
        f"{who} may {verb} any card" if len(cards) == held > 1 else f"{who} must {verb} {listed(cards, 'or')}"
    )
    first = [marriage_label(name).lower() or name for name in legal if name not in DECK.names]
    return f"{text}, or first {listed(first, 'or')}." if first else f"{text}."


def told_trick(won_by: str, led: str, cards: Sequence[str], trump: str) -> str:
    """The rule by which the card `won_by` took a trick of `cards`."""
    if won_by[1] != led[1]:
        return "A trump beats every card of another suit."
    if all(card == led or card[1] != led[1] for card in cards):
        return (
            f"A card of another suit can't win{' unless it is a trump' if trump not in ('', led[1]) else ''}."
        )
    return "The highest card of the suit led wins."


def _card(number: int) -> str:
    return spelled(DECK.names[number])


def _trick(step: Step, voice: Voice) -> Iterator[Event]:
    seat, _, reply, before, after = step
    winner, led = int(after.player), DECK.names[before.led]
    married = int(before.pending[winner] - after.pending[winner])
    worth = int(after.points[winner] - before.points[winner]) - married
    marriages = f", plus {married} from marrying" if married else ""
    yield Event(
        f"{voice.does(winner, 'take')} the trick for {worth} points{marriages}, "
        f"and {voice.verb(winner, 'have')} {after.points[winner]}.",
        told_trick(reply if winner == seat else led, led, (led, reply), SUITS[before.trump]),
    )
    if after.talon_size < before.talon_size:
        draws = []
        for each in (winner, 1 - winner):
            drawn = int(after.hands[each]) & ~int(before.hands[each])
            seen = voice.sees(each) or drawn & int(after.shown)
            draws.append(f"{voice.does(each, 'draw')} {_card(drawn.bit_length() - 1) if seen else 'a card'}.")
        yield Event(" ".join(draws), "While the talon is open both draw, the winner first.")
        if not after.talon_size:
            yield Event("The talon is used up.", rulebook.STRICT_RULES)


def _went_out(state: State) -> bool:
    """Whether the seat that ended the deal has gone out, and not just taken the last trick."""
    return bool(state.points[state.player] >= OUT)


def _ending(state: State) -> int:
    if state.closer == NONE:
        return _GOING_OUT if _went_out(state) else _LAST_TRICK
    return _GOOD_CLOSE if _went_out(state) and state.player == state.closer else _FAILED_CLOSE


def _end_of_deal(before: State, after: State, voice: Voice) -> Iterator[Event]:
    seat, closer = int(after.player), int(after.closer)
    gains = [int(after.score[each] - before.score[each]) for each in range(2)]
    if _went_out(after):
        yield Event(
            f"{voice.does(seat, 'go')} out with {after.points[seat]} points.", f"{OUT} points end a deal."
        )
    else:
        yield Event("The cards have run out, and nobody has gone out.")
    if _ending(after) == _FAILED_CLOSE:
        points = after.points[closer]
        short = f"only {points} of {OUT} points" if points < OUT else f"{points} points that were not claimed"
        yield Event(
            f"{voice.does(closer, 'have')} closed and failed, with {short}.",
            "The closer has to go out first.",
        )

    if after.episode == POINTS:
        added = (f"{voice.does(each, 'add')} {counted(gains[each], 'point')}." for each in range(2))
        yield Event(" ".join(added), rulebook.RACING)
    else:
        winner = gains.index(max(gains))
        reason, rule = _why_so_many(after, winner, gains[winner], voice)
        yield Event(f"{voice.does(winner, 'win')} {counted(gains[winner], 'game point')}{reason}.", rule)
    if after.episode != DEAL:
        yield Event(
            f"The score is {voice.each_with(after.score[each] for each in range(2))}.",
            rulebook.winning(EPISODES[after.episode], after.target),
        )


def _why_so_many(state: State, winner: Seat, game_points: int, voice: Voice) -> tuple[str, str]:
    """The end of a sentence that gives the game points, and the rule."""
    ending, rules, loser = _ending(state), RULE_SETS[state.rules], 1 - winner
    if ending == _LAST_TRICK:
        return " for the last trick", rulebook.LAST_TRICK
    loser_has = f"{voice.name(loser)} {voice.verb(loser, 'have')}"
    if ending == _FAILED_CLOSE:
        if game_points == 2:
            reason = " for the failed close"
        elif state.rules == HOUSE:
            reason = f": {loser_has} {f'under {HALFWAY} points' if state.has_trick[loser] else 'no trick'}"
        else:
            reason = f": {voice.name(winner)} had no trick at the close"
        return reason, rulebook.failed_close(rules)
    if ending == _GOOD_CLOSE and state.rules != HOUSE:
        had = f"{state.points_at_close} points" if state.trick_at_close else "no trick"
        return (
            f": {voice.name(loser)} had {had} at the close",
            f"{rulebook.going_out(rules)} After a close, as things stood then.",
        )
    has = f"{state.points[loser]} points" if state.has_trick[loser] else "no trick"
    return f": {loser_has} {has}", rulebook.going_out(rules)
