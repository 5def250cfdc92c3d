"""Starting Snip Snap Snorum from given cards."""

from typing import Any

from pydantic import Field

from cardzoo.envs.core.cards import card_set
from cardzoo.envs.core.open_trick import before_the_trick
from cardzoo.envs.core.positions import CardNames, Position, refuse_unless
from cardzoo.envs.snip_snap_snorum.rules import State, clear_table, step
from cardzoo.envs.snip_snap_snorum.spec import DECK, Options


class SnorumPosition(Position):
    led: CardNames = Field(default_factory=list, max_length=1)
    """With `auto_follow: false`, a card that the leader has led already, whose run waits for the next."""


def set_position(state: State, options: Options, given: object) -> None:
    position = SnorumPosition.parse(given, "position key")
    position = before_the_trick(position, position.led)
    position.check_seats(options.seats)
    clear_table(state, position.leader)
    for seat, hand in enumerate(DECK.numbers(*position.hands)):
        dealt = options.dealt_to(seat)
        refuse_unless(len(hand) <= dealt, f"seat {seat} holds {len(hand)} cards, but is dealt only {dealt}")
        state.hands[seat] = card_set(hand)
    for name in position.led:
        refuse_unless(not options.auto_follow, "a run waits for its next card only with auto_follow=False")
        step(state, DECK.number(name))
        refuse_unless(state.run_length, f"the run stops at {name}, so leave that card out")


def position_of(state: State) -> dict[str, Any]:
    hands = [" ".join(DECK.names_in(state.hands[seat])) for seat in range(state.seats)]
    led = {"led": DECK.names[state.run_card]} if state.run_length else {}
    return {"hands": hands, "leader": int(state.opener), **led}
