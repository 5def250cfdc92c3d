"""Many games in lockstep, with every seat played by the caller."""

from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.base.errors import CallOrderError, CardzooError, brief, whole_number
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.compiled.threads import run_split
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.registry import find_game
from cardzoo.envs.play.drivers import Flags, Indices, Masks, Rewards
from cardzoo.envs.play.state_batch import StateBatch, checked_num_envs


class BatchStep(NamedTuple):
    """N games, each as its seat on turn sees it."""

    observation: Features
    """[N, F] float32."""
    action_mask: Masks
    """[N, A] int8, never all zeros."""
    player: Indices
    """[N] int64: the seat on turn."""
    rewards: Rewards
    """[N, P] float32: where done, each seat's payoff in the finished game; otherwise zeros."""
    done: Flags
    """[N] bool: a game has just ended here, and all but `rewards` are from a new deal."""


class BatchEnv:
    def __init__(
        self,
        game: Game,
        num_envs: int,
        *,
        seed: int | None,
        threads: int,
        copy: bool,
        options: dict[str, Any],
    ) -> None:
        self.game = game
        self.options = game.parse_options(options, beside=("seed", "threads", "copy"))
        if not isinstance(copy, bool | np.bool_):
            raise CardzooError(f"copy must be True or False, not {brief(copy)}.")
        self.num_envs = checked_num_envs(game, num_envs, observations=2 if copy else 1)
        self.num_players = self.options.seats
        self.num_features = game.observation.size
        self.num_actions = len(game.action_names)
        self.action_names = game.action_names
        self.observation_layout = dict(game.observation.slices)
        self.threads = min(whole_number("threads", threads, 1, 1024), self.num_envs)
        self.games = StateBatch(game, self.options, self.num_envs, seed)
        self._reused = None if copy else self._new_arrays()

    def reset(self, *, seed: int | None = None) -> BatchStep:
        """Deal every game anew. A seed starts the streams of deals again; without one they go on."""
        if seed is not None:
            self.games.reseed(seed)
        self.games.deal(self.games.all)
        return self.observe()

    def observe(self) -> BatchStep:
        """The games as they stand, with no rewards."""
        self._require_reset("observe")
        games, out = self.games, self._reused or self._new_arrays()
        games.drivers.observe_rows(games.states, games.all, games.players, out.observation, out.action_mask)
        out.player[:] = games.players
        out.rewards[:] = 0
        out.done[:] = False
        return out

    def step(self, actions: Any) -> BatchStep:
        """Take one action [N] in each game. If any is illegal, no game changes."""
        self._require_reset("step")
        games = self.games
        actions = games.checked(games.all, actions)
        out = self._reused or self._new_arrays()
        inputs = (games.states, games.streams, games.players, games.legal, actions)
        outputs = (out.observation, out.action_mask, out.rewards, out.done)
        run_split(games.drivers.advance, inputs + outputs, self.num_envs, self.threads)
        out.player[:] = games.players
        return out

    def state(self) -> Features:
        """[N, S] float32: each whole table, hidden cards included, for critics."""
        self._require_reset("state")
        return self.games.observe_whole_tables()

    def _require_reset(self, call: str) -> None:
        if not self.games.legal[0]:
            raise CallOrderError(f"Call reset() before {call}().")

    def _new_arrays(self) -> BatchStep:
        return BatchStep(
            np.empty((self.num_envs, self.num_features), np.float32),
            np.empty((self.num_envs, self.num_actions), np.int8),
            np.empty(self.num_envs, np.int64),
            np.empty((self.num_envs, self.num_players), np.float32),
            np.empty(self.num_envs, np.bool_),
        )


def make_batch(
    game: str | Game,
    num_envs: int,
    *,
    seed: int | None = None,
    threads: int = 1,
    copy: bool = True,
    **options: Any,
) -> BatchEnv:
    """`num_envs` games that step together and deal again as they end.

    Results do not depend on `threads`. With `copy=False` each step overwrites the last one's arrays.
    """
    return BatchEnv(find_game(game), num_envs, seed=seed, threads=threads, copy=copy, options=options)
