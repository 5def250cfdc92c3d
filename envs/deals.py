"""The deals of a game whose engine has `packets_of` and `lay_out`: counting, listing and laying them out."""

import math
from collections.abc import Callable
from functools import cache
from itertools import combinations

import numpy as np

from cardzoo.envs.arrays import Cards, Indices, StateArray, first_struct
from cardzoo.envs.cards import members
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import GameOptions

Packets = Indices
"""[N, K]: for each of N deals, its K packets as bit sets."""


def why_no_deals(game: Game, options: GameOptions) -> str | None:
    engine = game.load_engine()
    if engine.packets_of is None:
        return f"{game.id} can't list its deals: its Engine was made without packets_of and lay_out."
    if not engine.is_last_deal(engine.blank_states(options)):
        return f"With these options an episode of {game.id} has several deals, and it must have just one."
    return None


def chance_in_play(game: Game) -> str:
    return f"{game.id} draws random numbers during play, and all its chance must be in the deal."


def packets_in(game: Game, states: StateArray) -> list[Cards]:
    """Those of `states[0]`, a fresh deal."""
    packets_of = game.load_engine().packets_of
    assert packets_of is not None
    return [int(packet) for packet in packets_of(first_struct(states))]


class Deals:
    """Every way to share out `pack` in packets of `sizes`. They are equally likely."""

    def __init__(self, game: Game, options: GameOptions) -> None:
        if reason := why_no_deals(game, options):
            raise CardzooError(reason)
        self.game, self.options = game, options
        self._any_deal = Episode.dealt(game, options, 0).states
        packets = packets_in(game, self._any_deal)
        self.pack = sum(packets)
        self.sizes = tuple(packet.bit_count() for packet in packets)
        self.count = math.factorial(sum(self.sizes)) // math.prod(map(math.factorial, self.sizes))

    def all_packets(self) -> Packets:
        packets, left = np.zeros((1, 0), np.int64), 1 << np.array([members(self.pack)], np.int64)
        for size in self.sizes:
            places = range(left.shape[1])
            taken = np.array(list(combinations(places, size)), np.int64)
            rest = np.array([np.setdiff1d(places, each) for each in taken], np.int64)
            packets = np.column_stack([packets.repeat(len(taken), axis=0), left[:, taken].sum(2).ravel()])
            left = left[:, rest].reshape(len(packets), len(places) - size)
        return packets

    def lay_out(self, packets: Packets) -> StateArray:
        """A state for each deal. They all have the same generator."""
        states = self._any_deal.repeat(len(packets))
        _lay_out_all(self.game)(states, packets)
        return states


@cache
def _lay_out_all(game: Game) -> Callable[[StateArray, Packets], None]:
    lay_out = game.load_engine().lay_out
    assert lay_out is not None

    @kernel
    def lay_out_all(states: StateArray, packets: Packets) -> None:
        for row in range(len(states)):
            lay_out(states[row], packets[row])

    return lay_out_all
