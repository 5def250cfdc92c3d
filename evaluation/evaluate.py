"""Measuring one agent against another on duplicate deals."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import as_agent, trained_for
from cardzoo.envs.drivers import Indices
from cardzoo.envs.episode import Episode, EpisodeBatch
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.files import user_path
from cardzoo.envs.game import Game, find_game, game_by_id
from cardzoo.envs.memory import require_memory
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch
from cardzoo.envs.text.records import Record, require_recordable
from cardzoo.envs.validation import agent_seed, checked_seed, deal_streams, forfeit_payoffs
from cardzoo.evaluation.agent_processes import FORFEIT, ProcessAgent
from cardzoo.evaluation.intervals import SHARES, Estimate, Scale, over_deals, payoff_scale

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


MAX_GAMES = 100_000


class RecordFolder:
    """A file for each game, such as `deal-0042-seat-1-lost.json`. The seat and result are the agent's."""

    def __init__(
        self, path: str | os.PathLike[str], agent: str, opponent: str, deals: int, seats: int
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise CardzooError(f"record names a folder, by a string or a path, not {brief(path)}.")
        if deals * seats > MAX_GAMES:
            raise CardzooError(
                f"Up to {MAX_GAMES:,} games can be recorded, not {deals * seats:,}: use fewer deals."
            )
        self.path, self.agent, self.opponent = user_path(path), agent, opponent
        if self.path.exists() and not (self.path.is_dir() and not any(self.path.iterdir())):
            raise CardzooError(f"Records need a new or empty folder, and {self.path} is neither.")
        self.path.mkdir(parents=True, exist_ok=True)
        self._digits = max(4, len(str(deals - 1)))

    def add(self, deal: int, seat: int, episode: Episode) -> None:
        players = [self.agent if each == seat else self.opponent for each in range(episode.options.seats)]
        payoff = episode.payoffs()[seat]
        result = "won" if payoff > 0 else "lost" if payoff < 0 else "tied"
        Record.of(episode, players).save(self.path / f"deal-{deal:0{self._digits}}-seat-{seat}-{result}.json")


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
