"""Starting Schnapsen from given cards."""

from typing import Annotated, Any

from pydantic import Field

from cardzoo.envs.arrays import NONE
from cardzoo.envs.cards import SUIT_WORDS, SUITS, card_set, suit_number
from cardzoo.envs.options import CardNames, Position, before_the_trick, refuse_unless
from cardzoo.envs.schnapsen.rules import clear_table, step
from cardzoo.envs.schnapsen.spec import DECK, Options
from cardzoo.envs.schnapsen.state import MAX_POINTS, OUT, RANKS, State, suit_cards
from cardzoo.envs.settings import Int

Points = Annotated[Int, Field(ge=0, le=MAX_POINTS)]


class SchnapsenPosition(Position):
    talon: CardNames = Field(default_factory=list)
    """In drawing order, so the face-up card is last. Empty by default."""
    led: CardNames = Field(default_factory=list, max_length=1)
    """A card that the leader has led already, and so no longer holds."""
    trump: Any = None
    """By default the face-up card's suit. Required if the talon is empty."""
    points: tuple[Points, Points] = (0, 0)
    """Each seat's counted points, from 0 (the default) to 220. Not checked against the cards gone."""
    has_trick: tuple[bool, bool] | None = None
    """For each seat. By default, whether it has points."""
    closed_by: Int | None = Field(default=None, ge=0, le=1)
    """The seat that closed the talon, if any."""
    points_at_close: Points | None = None
    """What the other seat had at the close, by default its points now.

    If that is 0 and it has points now, it had no trick then.
    """


def set_position(state: State, options: Options, given: object) -> None:
    position = SchnapsenPosition.parse(given, "position key")
    position = before_the_trick(position, position.led)
    position.check_seats(2)
    *hands, talon = DECK.numbers(*position.hands, position.talon)
    named = card_set([*hands[0], *hands[1], *talon])
    strays = " ".join(DECK.names_in(named & ~int(state.deck)))
    lacking = "the nines are in the deck only with cards=24"
    refuse_unless(
        not strays, f"{strays}: {lacking if options.cards == 20 else f'not among the {options.cards} cards'}"
    )
    _check_close(position, options)
    _check_sizes(position, options)
    refuse_unless(
        options.going_out == "claim" or max(position.points) < OUT,
        f"a seat has {max(position.points)} points and has gone out, so the game is already over",
    )

    clear_table(state, position.leader)
    state.trump = _trump(position, talon)
    refuse_unless(suit_cards(state.trump) & int(state.deck), f"the pack has no {SUIT_WORDS[state.trump]}")
    state.set_aside = int(state.deck) & ~named
    state.hands[:] = [card_set(hand) for hand in hands]
    state.talon[: len(talon)] = talon[::-1]
    state.talon_size = len(talon)
    state.points[:] = position.points
    state.has_trick[:] = position.has_trick or [points > 0 for points in position.points]
    if position.closed_by is not None:
        other = 1 - position.closed_by
        now = position.points[other]
        then = now if position.points_at_close is None else position.points_at_close
        refuse_unless(then <= now, f"points_at_close is {then}, but seat {other} has only {now} points now")
        state.closer, state.points_at_close = position.closed_by, then
        state.trick_at_close = bool(state.has_trick[other]) and (then > 0 or now == 0)
    for name in position.led:
        step(state, DECK.number(name))


def position_of(state: State) -> dict[str, Any]:
    position: dict[str, Any] = {"hands": [" ".join(DECK.names_in(state.hands[seat])) for seat in range(2)]}
    if state.talon_size:
        position["talon"] = " ".join(DECK.names[state.talon[at]] for at in reversed(range(state.talon_size)))
    else:
        position["trump"] = SUITS[state.trump]
    position["leader"] = int(state.first_leader)
    if state.led != NONE:
        position["led"] = DECK.names[state.led]
    points = [int(state.points[seat]) for seat in range(2)]
    has_trick = [bool(state.has_trick[seat]) for seat in range(2)]
    if any(points) or any(has_trick):
        position |= {"points": points, "has_trick": has_trick}
    if state.closer != NONE:
        position |= {"closed_by": int(state.closer), "points_at_close": int(state.points_at_close)}
    return position


def _check_close(position: SchnapsenPosition, options: Options) -> None:
    if position.closed_by is None:
        refuse_unless(position.points_at_close is None, "it has points_at_close, but no closed_by")
    else:
        refuse_unless(options.rules != "vu", "the vu rules allow no close")
        refuse_unless(position.talon, "an empty talon can't have been closed")


def _check_sizes(position: SchnapsenPosition, options: Options) -> None:
    held, other_held = map(len, position.hands)
    talon, full_talon = len(position.talon), options.cards - 2 * options.hand_size
    refuse_unless(held == other_held, f"the hands hold {held} and {other_held} cards, and must be equal")
    refuse_unless(
        held <= options.hand_size, f"the hands hold {held} cards, but hand_size is {options.hand_size}"
    )
    refuse_unless(
        talon % 2 == 0 and talon <= full_talon,
        f"the talon has {talon} cards, and must have an even number up to {full_talon}",
    )
    refuse_unless(
        held == options.hand_size or not talon or position.closed_by is not None,
        f"the hands hold {held} cards, but while the talon is open they hold hand_size, {options.hand_size}",
    )


def _trump(position: SchnapsenPosition, talon: list[int]) -> int:
    if position.trump is None:
        refuse_unless(talon, "with an empty talon it needs a trump")
        return talon[-1] // RANKS
    trump = suit_number(position.trump)
    if talon:
        reason = f"the trump is {SUIT_WORDS[trump]}, but the face-up card is {DECK.names[talon[-1]]}"
        refuse_unless(trump == talon[-1] // RANKS, reason)
    return trump
