"""Snip Snap Snorum's options, names and features."""

from typing import Self

from pydantic import Field

from cardzoo.envs.cards import Deck
from cardzoo.envs.game import Game, Group, Layout
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Int

DECK = Deck("A23456789TJQK")
MAX_SEATS = 4
FULL_RUN = 5


class Options(GameOptions):
    players: Int = Field(default=4, ge=2, le=MAX_SEATS)
    """2, 3 or 4 seats."""
    auto_follow: bool = True
    """True: only leads are actions. False: each forced card is an action of its holder too."""

    @property
    def seats(self) -> int:
        return self.players

    def dealt_to(self, seat: int) -> int:
        return len(range(seat, len(DECK), self.players))

    def worst_loss(self) -> float:
        return float(self.dealt_to(0))

    def plainest(self) -> Self:
        return self.model_copy(update={"auto_follow": True})

    def typical_payoff(self) -> float:
        return 6.0


def _cards(name: str, meaning: str) -> Group:
    return Group(name, len(DECK), meaning, by_suit=True)


OBSERVATION = Layout(
    _cards("hand", "the seat's own cards"),
    _cards("unseen", "cards in the other hands"),
    _cards("played_0", "cards that the seat has played"),
    *(_cards(f"played_{side}", f"cards played by the seat {side} on from it") for side in (1, 2, 3)),
    _cards("run_card", "the last card of the run under way; none at a lead"),
    Group("run_length", FULL_RUN, "one-hot: 0 to 4 cards in the run under way"),
    Group("turn", MAX_SEATS, "who is on turn; nobody after the end"),
    Group("opener", MAX_SEATS, "who led first"),
    Group("hand_sizes", MAX_SEATS, "cards held, divided by 26"),
    Group("holds_at_most", MAX_SEATS * FULL_RUN, "for each seat: whether it is down to 1, 2, ..., 5 cards"),
)

STATE = Layout(*OBSERVATION.groups, *(_cards(f"hand_{seat}", f"seat {seat}'s cards") for seat in (1, 2, 3)))

GAME = Game(
    name="snip_snap_snorum",
    summary="Two to four seats shed their cards in runs",
    options=Options,
    action_names=DECK.names,
    observation=OBSERVATION,
    state=STATE,
    engine="cardzoo.envs.snip_snap_snorum.engine:ENGINE",
    actions_by_suit=DECK.by_suit(),
)
