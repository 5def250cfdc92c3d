"""Many games in lockstep, with every seat played by the caller."""

from typing import Any

import numpy as np

from cardzoo.envs.errors import CallOrderError, whole_number
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.structs import Features
from cardzoo.envs.kernels.threads import run_split
from cardzoo.envs.states import BatchStep as BatchStep
from cardzoo.envs.states import StateBatch, States, checked_num_envs
from cardzoo.envs.validation import flag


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
        history: bool = False,
    ) -> None:
        self.game = game
        self.options = game.parse_options(options, beside=("seed", "threads", "copy", "history"))
        copy, history = flag("copy", copy), flag("history", history)
        self.num_envs = checked_num_envs(game, num_envs, observations=2 if copy else 1)
        self.num_players = self.options.seats
        self.num_features = game.observation.size
        self.num_actions = len(game.action_names)
        self.action_names = game.action_names
        self.observation_layout = dict(game.observation.slices)
        self.state_layout = dict(game.state.slices)
        self.threads = min(whole_number("threads", threads, 1, 1024), self.num_envs)
        self.games = StateBatch(game, self.options, self.num_envs, seed, history=history)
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
        actions, before = games.checked(games.all, actions), games.states_to_log(games.all)
        out = self._reused or self._new_arrays()
        inputs = (games.states, games.streams, games.players, games.legal, actions)
        run_split(games.drivers.advance, inputs + out, self.num_envs, self.threads)
        if before is not None:
            games.log_steps(games.all, before, actions, out.done)
        return out

    def history(self) -> Histories:
        """[N, T, 3] int8: what each game's seat on turn has seen of its deal."""
        self._require_reset("history")
        return self.games.history(self.games.all)

    def state(self, view: str = "seat_0") -> Features:
        """[N, S] float32: each whole table, with seats counted from `seat_0` or from the `mover`."""
        self._require_reset("state")
        return self.games.observe_whole_tables(view)

    def states(self) -> States:
        """A copy of the games, hidden cards included."""
        self._require_reset("states")
        return States(self.games.take(self.games.all))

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
    history: bool = False,
    **options: Any,
) -> BatchEnv:
    """`num_envs` games that step together and deal again as they end.

    Results do not depend on `threads`. With `copy=False` each step overwrites the last one's arrays.
    With `history=True`, `history()` gives the order of play.
    """
    return BatchEnv(
        find_game(game), num_envs, seed=seed, threads=threads, copy=copy, history=history, options=options
    )
