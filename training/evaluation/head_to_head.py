"""Measuring one agent against another on duplicate deals."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import as_agent, trained_for
from cardzoo.envs.base.errors import CardzooError, whole_number
from cardzoo.envs.base.seeding import agent_seed, checked_seed
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.registry import find_game, game_by_id
from cardzoo.envs.records.length import require_recordable
from cardzoo.training.evaluation.duplicate import play_duplicate
from cardzoo.training.evaluation.intervals import SHARES, Estimate, Scale, over_deals, payoff_scale
from cardzoo.training.evaluation.record_folder import RecordFolder

DEFAULT_DEALS = 5000
MAX_DEALS = 100_000_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    payoffs: NDArray[np.float64]
    """[deal, seat]: the agent's payoff in that seat, with the opponent in all the others."""
    agent: str
    agent_mode: str
    opponent: str
    opponent_mode: str
    game: str
    options: dict[str, Any]
    seed: int
    scale: Scale | None = None
    """What payoffs are possible and typical. By default it follows from `game` and `options`."""

    @property
    def deals(self) -> int:
        return len(self.payoffs)

    @property
    def games(self) -> int:
        return self.payoffs.size

    @property
    def mean_payoff(self) -> float:
        return float(self.payoffs.mean())

    @property
    def estimate(self) -> Estimate:
        """Of the mean payoff. Over deals, since the games of one deal are not independent."""
        return over_deals(self.payoffs.mean(axis=1), self.scale or self._looked_up_scale())

    def _looked_up_scale(self) -> Scale:
        try:
            return payoff_scale(game_by_id(self.game).parse_options(self.options), self.payoffs)
        except CardzooError:  # the payoffs may come from any other program
            return payoff_scale(None, self.payoffs)

    @property
    def ci95(self) -> tuple[float, float]:
        return self.estimate[1:]

    @property
    def win_rate(self) -> float:
        """The share of games with a positive payoff."""
        return float((self.payoffs > 0).mean())

    @property
    def win_rate_ci95(self) -> tuple[float, float]:
        return over_deals((self.payoffs > 0).mean(axis=1), SHARES)[1:]

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints.

        The figures are `mean_payoff`, `ci95`, `win_rate`, `win_rate_ci95` and `mean_payoff_by_seat`, over
        `games`, which is `deals` times seats. To get them again it takes `agent`, `opponent`, `game`,
        `options`, `seed` and the version of `cardzoo`. `agent_mode` and `opponent_mode` are `sampled`,
        `greedy`, `deterministic` or `custom`.
        """
        setup = ("agent", "agent_mode", "opponent", "opponent_mode", "game", "options", "seed", "deals")
        return {name: getattr(self, name) for name in (*setup, "games", "win_rate", "mean_payoff")} | {
            "ci95": list(self.ci95),
            "win_rate_ci95": list(self.win_rate_ci95),
            "mean_payoff_by_seat": self.payoffs.mean(axis=0).tolist(),
            "cardzoo": version("cardzoo"),
        }

    def __str__(self) -> str:
        return (
            f"{self.agent} ({self.agent_mode}) against {self.opponent} ({self.opponent_mode}): "
            f"mean payoff {self.estimate.spelt_out()}, wins {self.win_rate:.1%} of {self.games:,} games"
        )


def evaluate(
    agent: Any,
    opponent: Any,
    game: str | Game | None = None,
    *,
    deals: int = DEFAULT_DEALS,
    seed: int = 0,
    record: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Evaluation:
    """Play each deal once with `agent` in each seat and `opponent` in all the others.

    Either is a name for `load_agent`, or an object with `act`. A checkpoint brings its game and options;
    `options` given here override those. The deals depend on `seed` alone. `record` names a new or empty
    folder, which gets a record of each game.
    """
    return evaluate_with(agent, opponent, game, options, deals=deals, seed=seed, record=record)


def evaluate_with(
    agent: Any,
    opponent: Any,
    game: str | Game | None,
    options: Mapping[str, Any],
    *,
    deals: int,
    seed: int,
    record: str | os.PathLike[str] | None = None,
) -> Evaluation:
    """`evaluate`, for options that a user typed and that must not be taken for its arguments."""
    deals, seed = whole_number("deals", deals, 2, MAX_DEALS), checked_seed(seed)
    game, options = setting_for(agent, opponent, game, options)
    resolved = game.parse_options(options)
    players = [
        as_agent(each, game, options, agent_seed(seed, role)) for role, each in enumerate((agent, opponent))
    ]
    keep = None
    if record is not None:
        require_recordable(game, resolved)
        keep = RecordFolder(record, players[0].name, players[1].name, deals, resolved.seats).add
    payoffs = play_duplicate(players[0], players[1], game, resolved, deals, seed, keep)
    first, second = ((each.name, each.mode) for each in players)
    scale = payoff_scale(resolved, payoffs)
    return Evaluation(payoffs, *first, *second, game.id, resolved.model_dump(), seed, scale)


def setting_for(
    agent: Any, opponent: Any, game: str | Game | None, options: Mapping[str, Any]
) -> tuple[Game, dict[str, Any]]:
    """The game and options to play: those asked for, on top of those that an agent brings."""
    found = None if game is None else find_game(game)
    for each in (agent, opponent):
        if (info := trained_for(each)) is not None:
            found = found or game_by_id(info.game)
            own = found.parse_options(info.options).non_default_options() if found.id == info.game else {}
            return found, own | dict(options)
        if isinstance(each, Agent) and found in (None, each.game):
            return each.game, each.options | dict(options)
    if found is None:
        raise CardzooError("Say which game to play, with --game or game=: only a checkpoint knows its own.")
    return found, dict(options)
