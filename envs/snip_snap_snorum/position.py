"""Starting Snip Snap Snorum from given cards."""

from typing import Any

from cardzoo.envs.core.cards import card_set
from cardzoo.envs.core.positions import Position, refuse_unless
from cardzoo.envs.snip_snap_snorum.rules import State, clear_table
from cardzoo.envs.snip_snap_snorum.spec import DECK, Options


def set_position(state: State, options: Options, given: object) -> None:
    position = Position.parse(given, "position key")
    position.check_seats(options.seats)
    clear_table(state, position.leader)
    for seat, hand in enumerate(DECK.numbers(*position.hands)):
        dealt = options.dealt_to(seat)
        refuse_unless(len(hand) <= dealt, f"seat {seat} holds {len(hand)} cards, but is dealt only {dealt}")
        state.hands[seat] = card_set(hand)


def position_of(state: State) -> dict[str, Any]:
    hands = [" ".join(DECK.names_in(state.hands[seat])) for seat in range(state.seats)]
    return {"hands": hands, "leader": int(state.player)}
