"""One seat of any game as a Gymnasium env. The other seats play inside `reset` and `step`."""

from typing import Any

import gymnasium

from cardzoo.envs.adapters.gym_base import ONLY_WAIT, Observation, OneSeatBase, Opponent, not_wait
from cardzoo.envs.base.errors import CallOrderError, IllegalActionError
from cardzoo.envs.base.seeding import checked_seed
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.view import agent_name
from cardzoo.envs.play.checks import action_in_range, illegal_action
from cardzoo.envs.play.drivers import Masks
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.states import wait_only
from cardzoo.envs.records.record import Record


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
            observation, mask = episode.observe(episode.player)
            history = episode.history(episode.player)[None] if self.opponent.wants_history else None
            chosen = self.opponent.choose(observation[None], mask[None], history)[0]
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
