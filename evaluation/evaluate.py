"""`cardzoo.evaluate`: one agent against another, on duplicate deals."""

import math
import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from importlib.metadata import version
from numbers import Real
from typing import Any

from cardzoo.baselines.agent import Fault
from cardzoo.baselines.custom import one_line
from cardzoo.baselines.loading import as_agent, game_and_options
from cardzoo.envs.arrays import Floats
from cardzoo.envs.errors import CardzooError, brief, one_of, whole_number
from cardzoo.envs.game import Game, game_by_id
from cardzoo.envs.options import AnyOptions, takes_options
from cardzoo.envs.validation import agent_seed, checked_seed
from cardzoo.evaluation.checksums import same_agents
from cardzoo.evaluation.intervals import SHARES, Estimate, Scale, over_deals, payoff_scale
from cardzoo.evaluation.pairing import ROLES, Faults, Pairing, for_each_seat
from cardzoo.evaluation.record_folder import MAX_GAMES, RecordFolder, checked_folder
from cardzoo.training.interruption import result_if_stopped

DEFAULT_DEALS = 5000
MAX_DEALS = 20_000_000
ON_FAULT = ("stop", "forfeit")
_ROLE_NAMES = ("agent", "opponent")


@dataclass(frozen=True, eq=False)
class Evaluation:
    payoffs: Floats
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
    precision: float | None = None
    """What was asked for. The interval is wider only if the games ended at `deals`, or were stopped."""
    faults: dict[str, Faults] = field(default_factory=dict)
    """Under "agent" or "opponent", if that has forfeited any: how many `games`, and its `first` message."""
    tallies: dict[str, dict[str, int]] = field(default_factory=dict)
    """Likewise, what it has counted, such as a `TextAgent`'s replies and unusable replies."""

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
        `greedy`, `deterministic` or `custom`. `precision`, `faults` and `tallies` are as above.
        """
        setup = ("agent", "agent_mode", "opponent", "opponent_mode", "game", "options", "seed", "deals")
        return {name: getattr(self, name) for name in (*setup, "games", "win_rate", "mean_payoff")} | {
            "ci95": list(self.ci95),
            "win_rate_ci95": list(self.win_rate_ci95),
            "mean_payoff_by_seat": self.payoffs.mean(axis=0).tolist(),
            "precision": self.precision,
            "faults": {role: each._asdict() for role, each in self.faults.items()},
            "tallies": self.tallies,
            "cardzoo": version("cardzoo"),
        }

    def __str__(self) -> str:
        agent, opponent = (
            one_line(f"{getattr(self, role)} ({getattr(self, f'{role}_mode')})") for role in _ROLE_NAMES
        )
        figures = f"mean payoff {self.estimate.spelt_out()}, wins {self.win_rate:.1%} of {self.games:,} games"
        lines = [f"{agent} against {opponent}: {figures}"]
        if self.precision and self.estimate.margin > self.precision:
            lines.append(f"The games ended before the precision of {self.precision:g} was reached.")
        lines += [f"The {role} {each}" for role, each in self.faults.items()]
        lines += [f"The {role} counted {spelt_tallies(each)}." for role, each in self.tallies.items()]
        return "\n".join(lines)


def spelt_tallies(tallies: Mapping[str, int]) -> str:
    return one_line(", ".join(f"{count:,} {what}" for what, count in tallies.items()))


@takes_options
def evaluate(
    agent: Any,
    opponent: Any,
    game: str | Game | None = None,
    *,
    deals: int | None = None,
    precision: float | None = None,
    seed: int = 0,
    record: str | os.PathLike[str] | None = None,
    on_fault: str = "stop",
    options: AnyOptions = None,
    **keywords: Any,
) -> Evaluation:
    """Play each deal once with `agent` in each seat and `opponent` in all the others.

    Either is a name for `load_agent`, or an object with `act`. A checkpoint brings its game and options;
    `options` given here override those. The deals depend on `seed` alone. There are 5,000, unless `deals` is
    given, or a `precision`: then the games go on until both ends of the interval are that near to the mean.

    `record` names a folder for a record of each game, and the games that it holds are not played again. With
    `on_fault="forfeit"`, an illegal move loses its game. After Ctrl-C, the KeyboardInterrupt has the
    evaluation so far as its `result`.
    """
    game, options = game_and_options([agent, opponent], game, options)
    seed, forfeits = checked_seed(seed), one_of("on_fault", on_fault, ON_FAULT) == "forfeit"
    precision = None if precision is None else positive_number("precision", precision)
    if deals is None:
        most = MAX_DEALS if record is None else MAX_GAMES // options.seats
        deals = most if precision else DEFAULT_DEALS
    deals = whole_number("deals", deals, 2, MAX_DEALS)
    given, seeds = (agent, opponent), [agent_seed(seed, role) for role in ROLES]
    players = [as_agent(given[role], game, options, seeds[role]) for role in ROLES]
    records = None
    if record is not None:
        folder = checked_folder(record, game, options, deals * options.seats)
        records = RecordFolder(folder, [each.name for each in players], deals)
    seated = map(for_each_seat, players, given, seeds)
    pairing = Pairing(seated, game, options, seed, forfeits=forfeits, records=records)
    labelled = {"The agent": agent, "The opponent": opponent}
    with (
        same_agents(records.path, labelled) if records else nullcontext(),
        result_if_stopped(lambda: evaluation_of(pairing, precision) if pairing.deals else None),
    ):
        try:
            pairing.play(deals, precision)
        except Fault as fault:
            fault.args = (f"{fault} To count such games as lost, use --on-fault forfeit.",)
            raise
    return evaluation_of(pairing, precision)


def evaluation_of(pairing: Pairing, precision: float | None = None) -> Evaluation:
    payoffs, (agent, opponent) = pairing.payoffs, pairing.players
    return Evaluation(
        payoffs,
        agent.name,
        agent.mode,
        opponent.name,
        opponent.mode,
        pairing.game.id,
        pairing.options.model_dump(),
        pairing.seed,
        payoff_scale(pairing.options, payoffs),
        precision,
        faults={_ROLE_NAMES[role]: faults for role in ROLES if (faults := pairing.faults[role]).games},
        tallies={_ROLE_NAMES[role]: dict(tallies) for role in ROLES if (tallies := pairing.tallies(role))},
    )


def positive_number(name: str, value: Any, most: float = math.inf, unit: str = "a number") -> float:
    if not isinstance(value, Real) or isinstance(value, bool) or not 0 < float(value) < most:
        limit = f" and below {most:,.0f}" if most < math.inf else ""
        raise CardzooError(f"{name} is {unit}, above 0{limit}: not {brief(value)}.")
    return float(value)
