"""Many games in lockstep, with every seat played by the caller."""

from typing import Any

from cardzoo.envs.arrays import Features, Histories
from cardzoo.envs.errors import CallOrderError, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.cpu import CPU, Device
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import MAX_GAMES, StateBatch, States
from cardzoo.envs.states import BatchStep as BatchStep
from cardzoo.envs.validation import flag


class BatchEnv:
    def __init__(
        self,
        game: Game,
        num_envs: int,
        options: GameOptions,
        *,
        seed: int | None,
        threads: int = 1,
        copy: bool = True,
        history: bool = False,
        device: Device = CPU,
    ) -> None:
        self.game, self.options = game, options
        copy, history = flag("copy", copy), flag("history", history)
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_GAMES)
        self.num_players = options.seats
        self.num_features = game.observation.size
        self.num_actions = len(game.action_names)
        self.action_names = game.action_names
        self.observation_layout = dict(game.observation.slices)
        self.state_layout = dict(game.state.slices)
        self.threads = min(whole_number("threads", threads, 1, 1024), self.num_envs)
        self.games = StateBatch(game, options, self.num_envs, seed, history=history).on(device)
        self._reused = None if copy else self.games.empty_step()
        self._is_dealt = False

    def reset(self, *, seed: int | None = None) -> BatchStep:
        """Deal every game anew. A seed starts the streams of deals again; without one they go on."""
        if seed is not None:
            self.games.reseed(seed)
        self.games.deal(self.games.all)
        self._is_dealt = True
        return self.observe()

    def observe(self) -> BatchStep:
        """The games as they stand, with no rewards."""
        self._require_reset("observe")
        return self.games.observe_into(self._reused or self.games.empty_step())

    def step(self, actions: Any) -> BatchStep:
        """Take one action [N] in each game. If any is illegal, no game changes."""
        self._require_reset("step")
        out = self._reused or self.games.empty_step()
        self._advance(actions, out)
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
        """A copy of the games on the CPU, hidden cards included."""
        self._require_reset("states")
        games = self.games.on(CPU)
        return States(games.take(games.all))

    def _advance(self, actions: Any, out: BatchStep) -> None:
        self.games.advance(self.games.checked(self.games.all, actions), out, self.threads)

    def _require_reset(self, call: str) -> None:
        if not self._is_dealt:
            raise CallOrderError(f"Call reset() before {call}().")
