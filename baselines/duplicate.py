"""Playing each deal once with an agent in each seat, and its opponent in all the others."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.envs.drivers import Indices
from cardzoo.envs.episode import Episode
from cardzoo.envs.game import Game, GameOptions
from cardzoo.envs.logged_tables import LoggedTables
from cardzoo.envs.memory import require_memory
from cardzoo.envs.seeding import deal_streams
from cardzoo.envs.tables import Tables

_TABLES_AT_ONCE = 4096


def bytes_for_deals(deals: int, seats: int) -> int:
    return deals * (24 + 9 * seats)


def play_duplicate(
    agent: Agent,
    opponent: Agent,
    game: Game,
    options: GameOptions,
    deals: int,
    seed: int,
    keep: Callable[[int, int, Episode], None] | None = None,
    *,
    judge: Callable[[Tables, Indices, Indices, slice], None] | None = None,
) -> NDArray[np.float64]:
    """The agent's payoffs [deal, seat].

    `keep` is given each finished game, after its deal and that seat. `judge` is given the agent's actions
    before they are taken: the tables, those on turn, their actions, and which deals the tables hold.
    """
    require_memory(bytes_for_deals(deals, options.seats), f"deals={deals:,}")
    streams = deal_streams(seed, deals)
    payoffs = np.empty((deals, options.seats))
    for start in range(0, deals, _TABLES_AT_ONCE):
        chunk = slice(start, start + _TABLES_AT_ONCE)
        # One seat at a time, so that no batch shows an agent two sides of one deal.
        for seat in range(options.seats):
            tables = (LoggedTables if keep else Tables)(game, options, len(streams[chunk]), seed)
            tables.streams[:] = streams[chunk]
            tables.deal(tables.all)
            while tables.legal.any():
                for player, is_agent in ((agent, True), (opponent, False)):
                    on_turn = np.flatnonzero((tables.legal != 0) & ((tables.players == seat) == is_agent))
                    if len(on_turn):
                        actions = player.choose(*tables.observe(on_turn))
                        if judge and is_agent:
                            judge(tables, on_turn, tables.checked(on_turn, actions), chunk)
                        tables.step(on_turn, actions)
            payoffs[chunk, seat] = tables.payoffs[:, seat]
            if keep and isinstance(tables, LoggedTables):
                for table in range(len(tables.all)):
                    keep(start + table, seat, tables.episode(table))
    return payoffs
