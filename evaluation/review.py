"""Going through one seat's decisions in a record, knowing only what that seat knew."""

import math
import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cardzoo.baselines.loading import AgentName, as_agent, strongest_agent
from cardzoo.baselines.search.beliefs import likelihood_of
from cardzoo.baselines.search.lookahead import MAX_BUDGET
from cardzoo.baselines.search.playouts import Trials, on_best_device
from cardzoo.baselines.search.tactics import Unit, tactics_for
from cardzoo.envs.arrays import Floats
from cardzoo.envs.cards import members, spelled
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.sampling import can_sample_pasts
from cardzoo.envs.states import StateBatch
from cardzoo.envs.text.records import Record
from cardzoo.envs.validation import checked_seed, derived_seed
from cardzoo.envs.view import counted
from cardzoo.evaluation.intervals import Estimate, Scale, over_deals, payoff_scale
from cardzoo.training.interruption import result_if_stopped

DEFAULT_BUDGET = 256
WHO_WINS = Unit("wins", "Where a move decides who wins by force, +1 is a win and -1 a loss.")
_EPSILON = 0.5
"""The others may play nothing like the network, so their moves count as weak evidence."""
_FIRST_ROUND, _CANDIDATES_PER_WORLD = 48, 8
_SURE = 1.5
"""In margins of a 95% interval. More than one, since the best of several actions looks better than it is."""
_PROMISING = 2.5
"""In standard errors, times the share of the budget spent: the gain that is worth more worlds."""
_WORTH_TELLING = 0.05
"""As a share of what a deal typically does to the payoff."""


@dataclass(frozen=True)
class ActionValue:
    action: str
    value: float
    """The seat's expected payoff from the whole episode."""
    low: float
    high: float
    """The ends of its 95% interval, over the sampled worlds."""


@dataclass(frozen=True, kw_only=True)
class Decision:
    move: int
    """Its number among the record's actions, from 1."""
    deal: int
    """The number of its deal, from 1."""
    played: str
    """The action taken."""
    values: tuple[ActionValue, ...]
    """Of every legal action, best first."""
    unit: str
    """What the values and the cost are counted in, such as `game points`."""
    unit_meaning: str
    """A sentence that explains the unit."""
    exact: bool
    """Whether nothing was hidden and no later deal matters, so that the values are the solver's."""
    cost: float
    """The best value less that of the action played."""
    cost_margin: float
    """The longer side of the cost's 95% interval."""
    is_mistake: bool
    """Whether the cost exceeds both 1.5 times its interval's lower side and 5% of a deal's typical stake."""

    @property
    def best(self) -> str:
        """The action with the highest value."""
        return self.values[0].action if self.cost > 0 else self.played

    @property
    def cost_in_words(self) -> str:
        """Such as `exactly 2 game points`, `0.31 ± 0.08 cards` or `the win`."""
        if self.unit == WHO_WINS.name:
            return "the win" if self.cost else "nothing"
        if self.exact:
            return f"exactly {self.cost:g} {self.unit.removesuffix('s' if self.cost == 1 else '')}"
        digits = max(2, math.ceil(-math.log10(self.cost)) + 1) if self.is_mistake else 2
        if not self.cost_margin:  # the deal was solved, and the rest of the match is an estimate
            return f"about {self.cost:.{digits}f} {self.unit}"
        return f"{self.cost:.{digits}f} ± {self.cost_margin:.{digits}f} {self.unit}"

    def to_dict(self) -> dict[str, Any]:
        values = [asdict(each) for each in self.values]
        return asdict(self) | {"values": values, "best": self.best, "cost_in_words": self.cost_in_words}

    def __str__(self) -> str:
        played, best = spelled(self.played), spelled(self.best)
        return f"Move {self.move} (deal {self.deal}): {played} cost {self.cost_in_words}. Better was {best}."


@dataclass(frozen=True)
class Review:
    game: str
    seat: int
    player: str
    reviewer: str
    """The agent that played the actions out."""
    seed: int
    decisions: tuple[Decision, ...]
    """Those with more than one legal action, in order."""

    @property
    def mistakes(self) -> list[Decision]:
        """Costliest first."""
        return sorted((each for each in self.decisions if each.is_mistake), key=lambda each: -each.cost)

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: `game`, `seat`, `player`, `reviewer`, `seed`, `decisions` and `mistakes`."""
        setup = {name: getattr(self, name) for name in ("game", "seat", "player", "reviewer", "seed")}
        lists = {name: [each.to_dict() for each in getattr(self, name)] for name in ("decisions", "mistakes")}
        return setup | lists

    def __str__(self) -> str:
        found = counted(len(self.mistakes), "clear mistake") if self.mistakes else "no clear mistake"
        lines = [
            f"{self.player} (seat {self.seat}) made {found} in {counted(len(self.decisions), 'decision')}."
        ]
        if self.mistakes:
            lines += map(str, self.mistakes)
            lines.append("A cost is what the move gave up on average, by what the seat knew then.")
            lines += {each.unit_meaning for each in self.mistakes} - {WHO_WINS.meaning}
        return "\n".join(lines)


def review(
    record: Record | str | os.PathLike[str], seat: int = 0, *, budget: int = DEFAULT_BUDGET, seed: int = 0
) -> Review:
    """Value each legal action at each of `seat`'s decisions, by playouts in up to `budget` sampled worlds.

    After Ctrl-C, the KeyboardInterrupt has the review so far as its `result`.
    """
    if isinstance(record, str | os.PathLike):
        record = Record.load(record)
    if not isinstance(record, Record):
        raise CardzooError(f"review takes a Record or the path of one, not {brief(record)}.")
    reviewer = Reviewer(record, seat, budget=budget, seed=seed)
    player, judged = record.players[reviewer.seat], list[Decision]()

    def so_far() -> Review:
        return Review(record.game, reviewer.seat, player, reviewer.agent.name, reviewer.seed, tuple(judged))

    with result_if_stopped(lambda: so_far() if judged else None):
        judged.extend(reviewer.decisions())
    return so_far()


def likely_seat(record: Record, path: Path | None) -> int | None:
    """The evaluated agent's, which `eval --record` puts in the file's name, or else the person's."""
    for seat, name in enumerate(record.players):
        if (path is not None and f"-seat-{seat}-" in path.name) or name == "human":
            return seat
    strangers = [seat for seat, name in enumerate(record.players) if not AgentName.parse(name).built_in]
    return strangers[0] if len(strangers) == 1 else None


class Reviewer:
    """Judges one decision at a time. No verdict depends on which others it has judged."""

    def __init__(self, record: Record, seat: int, *, budget: int = DEFAULT_BUDGET, seed: int = 0) -> None:
        self.seat, self.seed = whole_number("seat", seat, 0, len(record.players) - 1), checked_seed(seed)
        self._record, self._budget = record, whole_number("budget", budget, 2, MAX_BUDGET)
        game, options = self._game, self._options = record.timeline.game, record.timeline.options
        self.agent = on_best_device(as_agent(strongest_agent(game, options), game, options, 0))
        so_far, from_now = likelihood_of(self.agent, _EPSILON), likelihood_of(self.agent)
        self._trials = Trials(game, options, so_far=so_far, from_now=from_now, budget=self._budget)

    def decisions(self, after: int = 0) -> Iterator[Decision]:
        """The seat's decisions that come after the move with that number."""
        deals = {each.moves: each.deal for each in self._record.timeline.moments if each.action is not None}
        recorded = self._record.timeline.episode
        for move, (action, episode) in enumerate(zip(recorded.actions, recorded.replay(), strict=False), 1):
            if move > after and episode.player == self.seat and episode.legal.bit_count() > 1:
                yield self._judged(episode, action, move, deals[move])

    def _judged(self, episode: Episode, action: int, move: int, deal: int) -> Decision:
        legal, names = members(episode.legal), self._game.action_names
        played, rng = legal.index(action), np.random.default_rng(derived_seed(self.seed, move))
        outcomes, doubt = self._outcomes(episode, played, rng)
        unit, exact = tactics_for(self._game).unit(self._options), False
        if len(outcomes[played]) == 1:  # the solver's
            decided = all(abs(each[0]) == self._options.worst_loss() for each in outcomes)
            exact = decided or self._trials.prospects is None
            unit = WHO_WINS if self._trials.solves_only_who_wins else unit

        scale = payoff_scale(self._options, np.concatenate(outcomes))
        values = [_estimate(each, scale, doubt) for each in outcomes]
        for index, each in enumerate(outcomes):
            if len(each) < len(outcomes[played]):  # in the same worlds it did no better
                mean = min(values[index].mean, values[played].mean)
                values[index] = Estimate(mean, min(values[index].low, mean), values[index].high)
        order = sorted(range(len(legal)), key=lambda each: (-values[each].mean, -len(outcomes[each])))
        widest, stake = scale.high - scale.low, self._options.typical_swing()
        cost = _estimate(outcomes[order[0]] - outcomes[played], Scale(-widest, widest, stake), doubt)
        return Decision(
            move=move,
            deal=deal,
            played=names[action],
            values=tuple(ActionValue(names[legal[each]], *values[each]) for each in order),
            unit=unit.name,
            unit_meaning=unit.meaning,
            exact=exact,
            cost=cost.mean,
            cost_margin=cost.margin,
            is_mistake=cost.mean > max(_SURE * (cost.mean - cost.low), _WORTH_TELLING * stake),
        )

    def _outcomes(
        self, episode: Episode, played: int, rng: np.random.Generator
    ) -> tuple[list[Floats], float]:
        """Each legal action's outcomes, and how much wider intervals must be than for independent worlds.

        Each round doubles the worlds, and is spent only on actions that may yet show a mistake.
        """
        legal, first = np.array(members(episode.legal)), min(self._budget, _FIRST_ROUND)
        worlds, independent = self._worlds(episode, first, rng)
        if (solved := self._trials.solved(worlds)) is not None:
            return list(solved[:, np.newaxis]), 1.0
        outcomes, rivals = list(self._trials.played_out(worlds, legal, rng)), list(range(len(legal)))
        while (tried := len(outcomes[played])) < self._budget:
            gains = {each: outcomes[each] - outcomes[played] for each in rivals}
            rivals = [each for each, gain in gains.items() if gain.mean() > 0]
            errors = _PROMISING * tried / self._budget
            if not any(gains[each].mean() > errors * gains[each].std() / math.sqrt(tried) for each in rivals):
                break
            worlds, more = self._worlds(episode, min(tried, self._budget - tried), rng)
            independent, going_on = independent + more, [played, *rivals]
            further = self._trials.played_out(worlds, legal[going_on], rng)
            for each, new in zip(going_on, further, strict=True):
                outcomes[each] = np.concatenate([outcomes[each], new])
        return outcomes, math.sqrt(tried / independent)

    def _worlds(self, episode: Episode, count: int, rng: np.random.Generator) -> tuple[StateBatch, float]:
        history = episode.history(self.seat) if can_sample_pasts(self._game) else None
        return self._trials.worlds(
            episode.observe(self.seat)[0], history, count, _CANDIDATES_PER_WORLD * count, rng
        )


def _estimate(outcomes: Floats, scale: Scale, doubt: float) -> Estimate:
    if len(outcomes) == 1:  # the solver's
        return Estimate(*[float(outcomes[0])] * 3)
    mean, *ends = over_deals(outcomes, scale)
    low, high = (mean + doubt * (end - mean) for end in ends)
    return Estimate(mean, max(low, scale.low), min(high, scale.high))
