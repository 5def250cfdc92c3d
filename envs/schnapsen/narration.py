"""Schnapsen in words."""

from collections.abc import Iterator, Sequence
from types import MappingProxyType

from cardzoo.envs.compiled.structs import NONE, Seat
from cardzoo.envs.core.cards import SUIT_WORDS, SUITS
from cardzoo.envs.core.narration import Event, Narrator, Step, Voice, listed, spelled
from cardzoo.envs.core.view import counted
from cardzoo.envs.schnapsen.spec import DECK
from cardzoo.envs.schnapsen.state import (
    CLAIM,
    CLOSE,
    DEAL,
    EXCHANGE,
    HOUSE,
    MARRY,
    OUT,
    POINTS,
    STANDARD,
    VU,
    State,
)

CARD_POINTS = "Ace 11, ten 10, king 4, queen 3, jack 2"
_STRICT = "The follower must now beat the card led in its suit, or else follow suit, or else trump."
MARRIAGE = "A king and queen of one suit are worth 20, or 40 in trumps. "
_AFTER_MARRIAGE = {
    HOUSE: "They count at once, and may stay in hand.",
    STANDARD: "They count once the seat has a trick, and one of the two must be led.",
    VU: "They count with the seat's next trick, and the king must be led.",
}
_OFFERS = {
    "exchange": Event("Exchange the jack", "The jack of trumps may be swapped for the talon's face-up card."),
    "close": Event("Close the talon", f"Nobody draws again, and the closer has to reach {OUT}. {_STRICT}"),
    "claim": Event(f"Claim {OUT}", f"A seat on lead with {OUT} points may end the deal."),
}
_BY_POINTS = "Going out wins 3 game points if the loser has under 33 points, 2 if under 66, and otherwise 1."
_BY_TRICKS = "Going out wins 3 game points if the loser has no trick, 2 if under 33 points, and otherwise 1."
_LAST_TRICK = (" for the last trick", "If nobody goes out or closes, the last trick wins 1 game point.")


class SchnapsenNarrator(Narrator):
    title = "Schnapsen"
    long_game = MappingProxyType({"episode": "match"})
    short_game = MappingProxyType({"episode": "deal", "target": None})

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        face_up = f": {_card(state.talon[0])} lies face up with the talon" if state.talon_size else ""
        yield Event(
            f"{SUIT_WORDS[state.trump].capitalize()} are trumps{face_up}.",
            f"The first to {OUT} points wins the deal. {CARD_POINTS}: that is also their order.",
        )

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
                told_marriage(step, voice, gained, waiting), MARRIAGE + _AFTER_MARRIAGE[int(before.rules)]
            )
        elif before.led == NONE:
            yield Event(f"{voice.does(seat, 'lead')} {spelled(step.name)}.")
        else:
            yield Event(f"{voice.does(seat, 'play')} {spelled(step.name)}.")
            yield from _trick(step, voice)
        if after.over:
            yield from _end_of_deal(before, after, voice)

    def waiting(self, state: State, voice: Voice) -> str:
        return f"{voice.does(state.player, 'are')} to {'lead' if state.led == NONE else 'follow'}."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        held = int(state.hands[state.player]).bit_count()
        return told_choices(state.player, legal, voice, held=held, leading=state.led == NONE)

    def offer(self, state: State, name: str) -> Event:
        return _OFFERS.get(name) or Event(marriage_label(name), MARRIAGE + _AFTER_MARRIAGE[int(state.rules)])


def marriage_label(name: str) -> str:
    return f"Marry in {SUIT_WORDS[SUITS.index(name[-1])]}" if name.startswith("marry:") else ""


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
            yield Event("The talon is used up.", _STRICT)


def _end_of_deal(before: State, after: State, voice: Voice) -> Iterator[Event]:
    seat, closer = int(after.player), int(after.closer)
    gains = [int(after.score[each] - before.score[each]) for each in range(2)]
    went_out, failed = after.points[seat] >= OUT, closer != NONE and not gains[closer]
    if went_out:
        yield Event(
            f"{voice.does(seat, 'go')} out with {after.points[seat]} points.", f"{OUT} points end a deal."
        )
    else:
        yield Event("The cards have run out, and nobody has gone out.")
    if failed:
        yield Event(f"{voice.does(closer, 'have')} closed and failed.", "The closer has to go out first.")

    if after.episode == POINTS:
        yield Event(
            " ".join(f"{voice.does(each, 'add')} {counted(gains[each], 'point')}." for each in range(2)),
            "In a race both seats keep the points that they made, except for a closer that failed.",
        )
    else:
        winner = gains.index(max(gains))
        reason, rule = (
            _failed_close(after) if failed else _going_out(after, winner, voice) if went_out else _LAST_TRICK
        )
        yield Event(f"{voice.does(winner, 'win')} {counted(gains[winner], 'game point')}{reason}.", rule)
    if after.episode != DEAL:
        yield told_score([after.score[each] for each in range(2)], after.target, voice)


def told_score(scores: Sequence[int], target: int, voice: Voice) -> Event:
    standing = ", ".join(f"{voice.name(seat)} {score}" for seat, score in enumerate(scores))
    return Event(f"The score is {standing}.", f"The game goes to {target}.")


def _going_out(state: State, winner: Seat, voice: Voice) -> tuple[str, str]:
    loser = 1 - winner
    if state.rules != HOUSE and state.closer == winner:
        had = f"{state.points_at_close} points" if state.trick_at_close else "no trick"
        return (
            f": {voice.name(loser)} had {had} at the close",
            f"{_BY_TRICKS} After a close, as things stood then.",
        )
    has = f"{state.points[loser]} points" if state.has_trick[loser] else "no trick"
    return (
        f": {voice.name(loser)} {voice.verb(loser, 'have')} {has}",
        _BY_POINTS if state.rules == HOUSE else _BY_TRICKS,
    )


def _failed_close(state: State) -> tuple[str, str]:
    if state.rules == HOUSE:
        three = "the closer took no trick, or has under 33 points when the other seat goes out"
    else:
        three = "the other seat had no trick at the close"
    return "", f"A failed close costs 2 game points, or 3 if {three}."
