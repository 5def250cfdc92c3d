"""95% confidence intervals: of a mean over deals, of a rate, across runs, and between groups of runs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.options import GameOptions

_TAIL = 0.025


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def decimals(self) -> int:
        """Three, or as many as it takes to show that the interval has width."""
        margin = (self.high - self.low) / 2
        return max(3, math.ceil(-math.log10(margin))) if margin > 0 else 3

    def spelt_out(self) -> str:
        mean, low, high = (f"{each:+.{self.decimals}f}" for each in self)
        return f"{mean}, 95% interval [{low}, {high}]"

    def __str__(self) -> str:
        """With ± only if that is true of both ends, to the digits shown."""
        mean, low, high = (f"{each:+.{self.decimals}f}" for each in self)
        below, above = self.mean - self.low, self.high - self.mean
        if abs(below - above) < min(10**-self.decimals, below / 10):
            return f"{mean} ± {(below + above) / 2:.{self.decimals}f}"
        return f"{mean} [{low}, {high}]"

    def to_dict(self) -> dict[str, Any]:
        return {"mean": self.mean, "ci95": [self.low, self.high]}


class Scale(NamedTuple):
    """What is known about a figure apart from its samples."""

    low: float
    high: float
    """No interval passes these."""
    typical: float
    """Results of this size are to be expected, on either side of 0, even if the samples have none."""


SHARES = Scale(0.0, 1.0, 1.0)
UNBOUNDED = Scale(-math.inf, math.inf, 1.0)


def payoff_scale(options: GameOptions | None, payoffs: NDArray[np.float64]) -> Scale:
    """For games that paid `payoffs`. Without the options, they are all that there is to go by."""
    worst_loss = (float(abs(payoffs).max()) or 1.0) if options is None else options.worst_loss()
    typical = max(1.0 if options is None else options.typical_payoff(), float(abs(payoffs).mean()))
    # A winner may collect from several seats, and so get more than any of them can lose.
    return Scale(min(-worst_loss, float(payoffs.min())), max(worst_loss, float(payoffs.max())), typical)


def widest_scale(scales: Sequence[Scale]) -> Scale:
    lows, highs, typicals = zip(*scales, strict=True)
    return Scale(min(lows), max(highs), min(typicals))


def over_deals(results: NDArray[np.float64], scale: Scale) -> Estimate:
    """The mean of independent results. Each end is Student's, or further out for one of two reasons."""
    count, mean = len(results), min(max(float(results.mean()), scale.low), scale.high)
    if count < 2:
        return Estimate(mean, scale.low, scale.high)
    deviations, t = results - mean, _student_t(count - 1)
    squares = deviations**2
    margin = t * math.sqrt(squares.sum() / (count - 1) / count)

    # Skew: if the true mean lies towards the long tail, the true variance is larger than the sample's.
    # As in Wilson's interval, the margin on that side uses the variance at its own end.
    lean = t**2 / (2 * count) * float((squares * deviations).sum() / squares.sum()) if margin else 0.0
    below, above = (max(margin, side * lean + math.hypot(lean, margin)) for side in (-1, 1))

    # Results that the sample has missed, as in Clopper and Pearson's interval for 0 out of n.
    missed_share = 1 - _TAIL ** (1 / count)
    worst = max(min(float(results.min()), -scale.typical), scale.low)
    best = min(max(float(results.max()), scale.typical), scale.high)
    below, above = max(below, missed_share * (mean - worst)), max(above, missed_share * (best - mean))
    return Estimate(mean, max(mean - below, scale.low), min(mean + above, scale.high))


def rate_over_deals(hits: NDArray[np.int64], trials: NDArray[np.int64]) -> Estimate:
    """All hits divided by all trials, from each deal's counts. One deal's trials need not be independent."""
    hits, trials = hits[trials > 0], trials[trials > 0]
    rate = float(hits.sum() / trials.sum())
    # The delta method: these have the rate as their mean, and it varies as the rate does.
    return over_deals(rate + (hits - rate * trials) / trials.mean(), SHARES)._replace(mean=rate)


def across_runs(runs: Sequence[Estimate], scale: Scale) -> Estimate:
    """The mean of runs' figures, with Student's interval across them. That of one run is the whole scale.

    Runs that were measured on the same deals share their luck, which the spread between them doesn't show.
    So the interval is never narrower than their own ones are on average.
    """
    mean, low, high = np.mean(runs, axis=0).tolist()
    if len(runs) < 2:
        return Estimate(mean, scale.low, scale.high)
    spread = float(np.std([run.mean for run in runs], ddof=1))
    margin = _student_t(len(runs) - 1) * spread / math.sqrt(len(runs))
    return Estimate(mean, max(min(low, mean - margin), scale.low), min(max(high, mean + margin), scale.high))


def between_groups(runs: NDArray[np.float64], others: NDArray[np.float64], scale: Scale) -> Estimate:
    """By how much `runs` do better than `others`. Both are [run, deal], on the same deals.

    Welch's interval covers the spread between runs. Some deals may also suit one group as a whole, which that
    spread doesn't show, so the margin over deals is added to it, as for independent errors.
    """
    widest = scale.high - scale.low
    by_deal = runs.mean(axis=0) - others.mean(axis=0)
    mean, low, high = over_deals(by_deal, Scale(-widest, widest, scale.typical))
    counts = np.array([len(runs), len(others)])
    if counts.min() < 2:
        return Estimate(mean, -widest, widest)
    variances = np.array([each.mean(axis=1).var(ddof=1) for each in (runs, others)]) / counts
    margin = 0.0
    if variance := variances.sum():
        margin = _student_t(1 / ((variances / variance) ** 2 / (counts - 1)).sum()) * math.sqrt(variance)
    below, above = math.hypot(margin, mean - low), math.hypot(margin, high - mean)
    return Estimate(mean, max(mean - below, -widest), min(mean + above, widest))


def _student_t(degrees_of_freedom: float) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(degrees_of_freedom, 1 - _TAIL))
