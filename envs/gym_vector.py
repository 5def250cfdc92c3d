"""Many one-seat games as a Gymnasium vector env, on the batch engine."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from gymnasium.wrappers.vector import RecordEpisodeStatistics

from cardzoo.envs.arrays import NONE, Array, Features, Flags, Floats, Indices, Masks
from cardzoo.envs.drivers import first_illegal
from cardzoo.envs.episode import EpisodeBatch
from cardzoo.envs.errors import CallOrderError, CardzooError, IllegalActionError, brief, unknown, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.gym import ONLY_WAIT, Observation, OneSeatBase, Opponent, not_wait
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.states import WAIT, StateBatch, wait_only
from cardzoo.envs.text.rendering import no_render_mode
from cardzoo.envs.validation import action_array, checked_seed, deal_streams, illegal_action
from cardzoo.envs.view import agent_name

MAX_ENVS = 2**20
"""Lower than the batch env's limit, since the spaces hold four arrays of bounds as large as a step."""
Infos = dict[str, Any]


class OneSeatVectorEnv(OneSeatBase, VectorEnv[Observation, Any, Array]):
    """Behaves as Gymnasium's `SyncVectorEnv` over `OneSeatEnv` does, but the opponent gets batches."""

    def __init__(
        self,
        game: str | Game,
        opponent: Opponent,
        num_envs: int,
        *,
        autoreset_mode: AutoresetMode | str,
        **settings: Any,
    ) -> None:
        super().__init__(game, opponent, **settings)
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.autoreset_mode = self.metadata["autoreset_mode"] = _autoreset_mode(autoreset_mode)
        self.single_observation_space, self.single_action_space = self._new_spaces()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._games = (EpisodeBatch if self.render_mode else StateBatch)(
            self.game, self.options, self.num_envs, 0, history=self.with_history or opponent.wants_history
        )
        self._seats = np.zeros(self.num_envs, np.int64)
        self._paid = np.zeros(self.num_envs, np.bool_)
        """Where an episode's end has been reported, and the next has not begun."""
        self._forfeited = self._paid.copy()
        self._seeded = self._awaits_actions = False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Infos]:
        """One seed gives the deals of `make_batch`; a list gives each game those of a one-seat env.

        `options` may hold a `position` to start from, and a `reset_mask` [N] of the games to reset.
        """
        chosen, position = self._read(options)
        self._reseed(seed, chosen)
        self._awaits_actions = False
        self._deal(np.flatnonzero(chosen), position)
        self._awaits_actions = True
        return self._report()

    def step(self, actions: Any) -> tuple[Observation, Floats, Flags, Flags, Infos]:
        """Take one action [N] in each game. If any is refused, no game changes."""
        self._require_games("step")
        games, restarting = self._games, np.flatnonzero(self._paid)
        if len(restarting) and self.autoreset_mode is AutoresetMode.DISABLED:
            raise CallOrderError(
                f"Game {restarting[0]} is over and autoreset is disabled: "
                "call reset(options={'reset_mask': terminations}) first."
            )
        actions, offenders = self._checked(actions)

        self._awaits_actions = False  # and stays so if the opponent fails
        if len(offenders):
            self._forfeited[offenders], games.legal[offenders] = True, 0
            games.states["over"][offenders] = True
            games.payoffs[offenders, self._seats[offenders]] = -self.options.worst_loss()
        playing = np.flatnonzero(games.legal)
        games.step(playing, actions[playing])
        self._play_others(playing)

        terminations = (games.legal == 0) & ~self._paid
        ended = np.flatnonzero(terminations)
        rewards = np.zeros(self.num_envs)
        rewards[ended] = games.payoffs[ended, self._seats[ended]]
        self._paid[ended] = True
        finals: Infos = {}
        if self.autoreset_mode is AutoresetMode.SAME_STEP and len(ended):
            finals, restarting = self._final_infos(terminations), ended
        if len(restarting):
            self._deal(restarting)
        self._awaits_actions = True
        observations, infos = self._report()
        return observations, rewards, terminations, np.zeros_like(terminations), infos | finals

    def action_masks(self) -> Masks:
        """[N, A] int8: the legal actions. No row is all zeros."""
        self._require_games("action_masks")
        return self._observe()[1]

    def render(self) -> Any:
        self._require_games("render")
        if not isinstance(self._games, EpisodeBatch):
            raise no_render_mode()
        frames = []
        for row, seat in enumerate(self._seats.tolist()):
            episode = self._games.episode(row)
            if self._forfeited[row]:
                episode.player = seat
                episode.forfeit()
            frames.append(self._rendered(episode, seat))
        return None if self.render_mode == "human" else tuple(frames)

    def _require_games(self, call: str) -> None:
        if not self._awaits_actions:
            raise CallOrderError(f"No games are under way: call reset() before {call}().")

    def _read(self, options: Any) -> tuple[Flags, object]:
        """Which games to reset, and the position if there is one."""
        chosen = np.ones(self.num_envs, np.bool_)
        if isinstance(options, Mapping) and "reset_mask" in options:
            options = dict(options)
            chosen = options.pop("reset_mask")
            are_flags = isinstance(chosen, np.ndarray) and chosen.dtype == bool
            if not are_flags or chosen.shape != (self.num_envs,):
                raise CardzooError(
                    f"reset_mask must be a boolean array of shape ({self.num_envs},), not {brief(chosen)}."
                )
            if not chosen.all():
                self._require_games("a partial reset")
        if options is None:
            return chosen, None
        self._dealer.reset(0, options)  # refuses bad options before any game here changes
        return chosen, options.get("position")

    def _reseed(self, seed: Any, chosen: Flags) -> None:
        """Seats are set one back, since each deal moves them on."""
        if seed is None and self._seeded:
            return
        if isinstance(seed, list | tuple) or (isinstance(seed, np.ndarray) and seed.ndim == 1):
            if len(seed) != self.num_envs:
                raise CardzooError(f"Expected one seed or {self.num_envs}, one a game, not {len(seed)}.")
            seeds = {
                row: checked_seed(each)
                for row, each in enumerate(seed)
                if chosen[row] and (each is not None or not self._seeded)
            }
            if not seeds:
                return
            for row, each in seeds.items():
                self._games.streams[row] = deal_streams(each, 1)[0]
                self._seats[row] = self._first_seat(each) - self._rotates
            seed = next(iter(seeds.values()))
        else:
            seed = checked_seed(seed)
            rows = np.flatnonzero(chosen)
            self._games.streams[rows] = deal_streams(seed, self.num_envs)[rows]
            self._seats[rows] = self._first_seat(seed) + (rows - 1) * self._rotates
        self._awaits_actions, self._seeded = False, True
        super().reset(seed=seed)
        self._seed_opponent(seed)

    def _deal(self, rows: Indices, position: object = None) -> None:
        self._games.deal(rows)
        if position is not None:
            self._games.set_position(rows, position)
        self._seats[rows] = (self._seats[rows] + self._rotates) % self.options.seats
        self._paid[rows] = self._forfeited[rows] = False
        self._play_others(rows)

    def _play_others(self, at: Indices) -> None:
        games, at = self._games, at.copy()
        if hasattr(self.opponent, "take_turns") and games.logs is None and not self.render_mode:
            self.opponent.take_turns(games, at, self._seats)  # it steps the games itself, unobserved
            return
        while len(at := at[: _keep_others_turns(at, games.legal, games.players, self._seats)]):
            games.step(at, self.opponent.choose(*games.decision(at, self.opponent.wants_history)))

    def _checked(self, given: Any) -> tuple[Indices, Indices]:
        """The actions, and the games that they forfeit. A game that is about to restart ignores its own."""
        actions = np.where(self._paid, WAIT, action_array(given, self.num_envs))
        legal = np.where(self._games.legal, self._games.legal, ONLY_WAIT)
        row = first_illegal(legal, actions)
        if row == NONE:
            return actions, actions[:0]
        if self.on_illegal == "forfeit":
            out_of_range = (actions < 0) | (actions >= len(self.action_names))
            if not out_of_range.any():
                return actions, np.flatnonzero(legal >> actions & 1 == 0)
            row = int(out_of_range.argmax())
        action, who = np.asarray(given)[row], f"{agent_name(self._seats[row])} in game {row}"
        if not self._games.legal[row]:
            raise IllegalActionError(not_wait(action, who))
        raise illegal_action(self.game, action, legal[row], who)

    def _observe(self) -> tuple[Features, Masks]:
        observations, masks = self._games.observe(self._games.all, self._seats)
        if not self._games.legal.all():
            wait_only(masks, self._games.legal == 0)
        return observations, masks

    def _report(self) -> tuple[Observation, Infos]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._observe()
        everywhere = np.ones(self.num_envs, np.bool_)
        infos = _flagged(everywhere, action_mask=masks, seat=self._seats.copy())
        if self.with_history:
            histories = self._games.history(self._games.all, self._seats)
            return {"observation": observations, "history": histories}, infos
        return observations, infos

    def _final_infos(self, over: Flags) -> Infos:
        ended = np.flatnonzero(over)
        finals: Any = self._games.observe(ended, self._seats[ended])[0]
        if self.with_history:
            pairs = zip(finals, self._games.history(ended, self._seats[ended]), strict=True)
            finals = [{"observation": observation, "history": history} for observation, history in pairs]
        observations = np.full(self.num_envs, None, object)
        observations[ended] = np.fromiter(finals, object, len(finals))
        masks = np.zeros((self.num_envs, len(self.action_names)), np.int8)
        masks[ended, WAIT] = 1
        info = _flagged(over, action_mask=masks, seat=self._seats * over)
        return _flagged(over, final_obs=observations, final_info=info)


@kernel
def _keep_others_turns(rows: Indices, legal: Indices, players: Indices, seats: Indices) -> int:
    """Move the rows at which the opponent is on turn to the front, and count them."""
    kept = 0
    for row in rows:
        rows[kept] = row
        kept += (legal[row] != 0) & (players[row] != seats[row])
    return kept


def _flagged(present: Flags, **values: Any) -> Infos:
    """In Gymnasium's vectors, `_key` says which games have a `key`."""
    return values | {f"_{key}": present.copy() for key in values}


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    """From the enum, its value (`SameStep`) or its name in any case (`same_step`)."""
    spelling = given.strip().upper() if isinstance(given, str) else None
    for mode in AutoresetMode:
        if given is mode or spelling in (mode.name, mode.value.upper()):
            return mode
    raise CardzooError(unknown("autoreset_mode", given, [mode.value for mode in AutoresetMode]))


def _mend_episode_statistics() -> None:
    """Before 1.4, Gymnasium's wrapper takes the step after each end for a reset, and drops its reward.

    The mended one differs only over our envs, and only under same-step autoreset.
    """
    plain_step = RecordEpisodeStatistics.step

    def step(self: Any, actions: Any) -> Any:
        env = self.unwrapped
        if isinstance(env, OneSeatVectorEnv) and env.autoreset_mode is AutoresetMode.SAME_STEP:
            ended, self.prev_dones = self.prev_dones, np.zeros_like(self.prev_dones)
            self.episode_returns[ended] = self.episode_lengths[ended] = 0
            self.episode_start_times[ended] = time.perf_counter()
        return plain_step(self, actions)

    RecordEpisodeStatistics.step = step  # type: ignore[method-assign]


if gymnasium.__version__.startswith(("1.1.", "1.2.", "1.3.")):
    _mend_episode_statistics()
