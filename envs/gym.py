"""One seat of any game as a Gymnasium env. The other seats play inside `step`."""

import copy
from typing import Any, Protocol

import gymnasium
import numpy as np
from gymnasium import spaces

from cardzoo.envs.aec import CardEnv, history_space
from cardzoo.envs.arrays import Features, Histories, Indices, Masks
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CallOrderError, CardzooError, IllegalActionError, brief, is_integer, one_of
from cardzoo.envs.game import Game
from cardzoo.envs.history import history_rules
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import WAIT, wait_only
from cardzoo.envs.text.records import Record
from cardzoo.envs.text.rendering import RENDER_FPS, RENDER_MODES, rendered
from cardzoo.envs.validation import (
    ON_ILLEGAL,
    action_in_range,
    agent_seed,
    checked_seed,
    flag,
    illegal_action,
)
from cardzoo.envs.view import agent_name

ONLY_WAIT = 1 << WAIT
METADATA = {"render_modes": list(RENDER_MODES), "render_fps": RENDER_FPS}
Observation = Features | dict[str, Features | Histories]


class Opponent(Protocol):
    @property
    def wants_history(self) -> bool: ...

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices: ...

    def reseed(self, seed: int) -> None: ...


class OneSeatBase:
    """A learner in one seat of a game, and an opponent in all the others."""

    metadata: dict[str, Any]
    render_mode: str | None

    def __init__(
        self,
        game: str | Game,
        opponent: Opponent,
        *,
        options: GameOptions,
        seat: int | str,
        on_illegal: str,
        render_mode: str | None,
        render_view: str,
        history: bool,
    ) -> None:
        self._dealer = CardEnv(game, options=options)
        self.game, self.options, self.opponent = self._dealer.game, self._dealer.options, opponent
        self.with_history = flag("history", history)
        if history or opponent.wants_history:
            history_rules(self.game)
        self.action_names = self._dealer.action_names
        self.observation_layout = self._dealer.observation_layout
        self._rotates = isinstance(seat, str) and seat.strip().lower() == "rotate"
        if not (self._rotates or (is_integer(seat) and 0 <= int(seat) < self.options.seats)):
            raise CardzooError(
                f"seat must be 'rotate' or a number from 0 to {self.options.seats - 1}, not {brief(seat)}."
            )
        self._fixed_seat = 0 if self._rotates else int(seat)
        self.on_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL)
        self.render_mode = one_of("render_mode", render_mode, (None, *RENDER_MODES))
        self.render_view = one_of("render_view", render_view, ("seat", "open"))
        # Each env has its own, since Gymnasium's vectors write into it.
        self.metadata = copy.deepcopy(METADATA)

    def _new_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        seen: spaces.Space[Any] = spaces.Box(0, 1, (self.game.observation.size,), np.float32)
        if self.with_history:
            seen = spaces.Dict(observation=seen, history=history_space(self.game, self.options.seats))
        return seen, spaces.Discrete(len(self.action_names))

    def _first_seat(self, seed: int) -> int:
        """Rotation starts from the seed, so that a new seed for each episode doesn't pin the seat."""
        return seed % self.options.seats if self._rotates else self._fixed_seat

    def _seed_opponent(self, seed: int) -> None:
        self.opponent.reseed(agent_seed(seed, 1))

    def _rendered(self, episode: Episode, seat: int) -> Any:
        viewer = None if self.render_view == "open" else seat
        return rendered(self.render_mode, episode, viewer, near=seat, whole_round=True)


def not_wait(action: object, who: str) -> str:
    return (
        f"Action {action} is not legal for {who}: the game ended before its first turn. "
        f"The only legal action is {WAIT}, which does nothing and collects the payoff."
    )


class OneSeatEnv(OneSeatBase, gymnasium.Env[Observation, Any]):
    """Every deal is an episode, so returns are unbiased.

    One that ends before the learner's first turn takes one step, whose only legal action does nothing.
    """

    def __init__(self, game: str | Game, opponent: Opponent, **settings: Any) -> None:
        super().__init__(game, opponent, **settings)
        self.observation_space, self.action_space = self._new_spaces()
        self.seat: int = self._fixed_seat
        """The learner's, in this episode."""
        self._seeded = self._awaits_action = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """A seed decides the deals, the seats and the opponent's choices from here on.

        `options={"position": {...}}` starts from given cards.
        """
        if seed is None and self._seeded:
            self._dealer.reset(options=options)
            self._awaits_action = False
            self.seat = (self.seat + self._rotates) % self.options.seats
        else:
            # Entropy is drawn only now, so that copies of an unused env don't share their deals.
            seed = checked_seed(seed)
            self._dealer.reset(seed, options)
            self._awaits_action, self._seeded = False, True
            super().reset(seed=seed)
            self._seed_opponent(seed)
            self.seat = self._first_seat(seed)
        self._play_others(self._dealer.episode)
        self._awaits_action = True
        return self._report()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._awaits_action:
            raise CallOrderError("No episode is under way: call reset() before step().")
        episode = self._dealer.episode
        index, legal = action_in_range(self.game, action), episode.legal or ONLY_WAIT
        allowed = index is not None and legal >> index & 1
        if index is None or not (allowed or self.on_illegal == "forfeit"):
            if not episode.legal:
                raise IllegalActionError(not_wait(action, agent_name(self.seat)))
            raise illegal_action(self.game, action, legal, agent_name(self.seat))

        self._awaits_action = False  # and stays so if the opponent fails
        if not allowed:
            episode.player = self.seat
            episode.forfeit()
        elif episode.legal:
            episode.step(index)
            self._play_others(episode)
        self._awaits_action = episode.legal != 0
        reward = 0.0 if self._awaits_action else episode.payoffs()[self.seat]
        observation, info = self._report()
        return observation, reward, not self._awaits_action, False, info

    def action_masks(self) -> Masks:
        """[A] int8: the legal actions, never all zeros. sb3-contrib looks for this name."""
        return self._observe()[1]

    def record(self) -> Record:
        """The episode so far, to save and replay."""
        seats = range(self.options.seats)
        return self._dealer.record(["learner" if seat == self.seat else "opponent" for seat in seats])

    def render(self) -> Any:
        return self._rendered(self._dealer.episode, self.seat)

    def _play_others(self, episode: Episode) -> None:
        while episode.legal and episode.player != self.seat:
            chosen = self.opponent.choose(*episode.decision(self.opponent.wants_history))[0]
            action = action_in_range(self.game, chosen)
            if action is None or not episode.legal >> action & 1:
                raise illegal_action(self.game, chosen, episode.legal, "the opponent")
            episode.step(action)

    def _observe(self) -> tuple[Features, Masks]:
        episode = self._dealer.episode
        observation, mask = episode.observe(self.seat)
        if not episode.legal:
            wait_only(mask)
        return observation, mask

    def _report(self) -> tuple[Observation, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._observe()
        info = {"action_mask": mask, "seat": self.seat}
        if self.with_history:
            return {"observation": observation, "history": self._dealer.episode.history(self.seat)}, info
        return observation, info
