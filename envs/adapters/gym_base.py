"""What the one-seat Gymnasium env and its vector form have in common."""

import copy
from typing import Any, Protocol

import numpy as np
from gymnasium import spaces

from cardzoo.envs.adapters.aec import CardEnv, history_space
from cardzoo.envs.base.errors import CardzooError, brief, is_integer, one_of
from cardzoo.envs.base.seeding import agent_seed
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.display.rendering import RENDER_FPS, RENDER_MODES, rendered
from cardzoo.envs.play.checks import ON_ILLEGAL, flag
from cardzoo.envs.play.drivers import Indices, Masks
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.history import history_rules
from cardzoo.envs.play.states import WAIT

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
        seat: int | str = "rotate",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        render_view: str = "seat",
        history: bool = False,
        **options: Any,
    ) -> None:
        self._dealer = CardEnv(game, **options)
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
