"""Playing each deal once with an agent in each seat, and its opponent in all the others."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.contestants import FORFEIT, ProcessAgent
from cardzoo.envs.base.memory import require_memory
from cardzoo.envs.base.seeding import deal_streams
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.checks import forfeit_payoffs
from cardzoo.envs.play.drivers import Indices
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.episode_batch import EpisodeBatch
from cardzoo.envs.play.state_batch import StateBatch

_GAMES_AT_ONCE = 4096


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
    judge: Callable[[StateBatch, Indices, Indices, slice], None] | None = None,
    first_deal: int = 0,
) -> NDArray[np.float64]:
    """The agent's payoffs [deal, seat], in the seed's deals from `first_deal` on.

    `keep` is given each finished game, after its deal and that seat. `judge` is given the agent's actions
    before they are taken: the games, those on turn, their actions, and which deals the games hold.
    """
    require_memory(bytes_for_deals(deals, options.seats), f"deals={deals:,}")
    streams = deal_streams(seed, first_deal + deals)[first_deal:]
    payoffs = np.empty((deals, options.seats))
    for start in range(0, deals, _GAMES_AT_ONCE):
        chunk = slice(start, start + _GAMES_AT_ONCE)
        # One seat at a time, so that no batch shows an agent two sides of one deal.
        for seat in range(options.seats):
            games = (EpisodeBatch if keep else StateBatch)(
                game,
                options,
                len(streams[chunk]),
                seed,
                history=agent.wants_history or opponent.wants_history,
            )
            games.streams[:] = streams[chunk]
            games.deal(games.all)
            while games.legal.any():
                for player, is_agent in ((agent, True), (opponent, False)):
                    on_turn = np.flatnonzero((games.legal != 0) & ((games.players == seat) == is_agent))
                    if len(on_turn):
                        actions = player.choose(*games.decision(on_turn, player.wants_history))
                        if isinstance(player, ProcessAgent):
                            _forfeit(games, on_turn[actions == FORFEIT])
                            on_turn, actions = on_turn[actions != FORFEIT], actions[actions != FORFEIT]
                        if judge and is_agent:
                            judge(games, on_turn, games.checked(on_turn, actions), chunk)
                        games.step(on_turn, actions)
            payoffs[chunk, seat] = games.payoffs[:, seat]
            if keep and isinstance(games, EpisodeBatch):
                for row in range(len(games.all)):
                    keep(start + row, seat, games.episode(row))
    return payoffs


def _forfeit(games: StateBatch, rows: Indices) -> None:
    """End those games, with the worst loss for the seat on turn."""
    worst_loss, seats = games.options.worst_loss(), games.options.seats
    by_offender = np.array([forfeit_payoffs(worst_loss, seats, seat) for seat in range(seats)])
    games.payoffs[rows], games.legal[rows] = by_offender[games.players[rows]], 0
