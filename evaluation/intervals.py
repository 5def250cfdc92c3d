"""95% confidence intervals: of a mean over deals, of a ratio, across runs, and between groups of runs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cardzoo.envs.arrays import Array, Floats
from cardzoo.envs.options import GameOptions

_TAIL = 0.025


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def margin(self) -> float:
        """How far the further end is from the mean."""
        return max(self.mean - self.low, self.high - self.mean)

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


def payoff_scale(options: GameOptions | None, payoffs: Floats) -> Scale:
    """For games that paid `payoffs`. Without the options, they are all that there is to go by."""
    worst_loss = (float(abs(payoffs).max()) or 1.0) if options is None else options.worst_loss()
    typical = max(1.0 if options is None else options.typical_payoff(), float(abs(payoffs).mean()))
    # A winner may collect from several seats, and so get more than any of them can lose.
    return Scale(min(-worst_loss, float(payoffs.min())), max(worst_loss, float(payoffs.max())), typical)


def widest_scale(scales: Sequence[Scale]) -> Scale:
    lows, highs, typicals = zip(*scales, strict=True)
    return Scale(min(lows), max(highs), min(typicals))


def over_deals(results: Floats, scale: Scale, together: int = 1) -> Estimate:
    """The mean of independent results. Each end is Student's, or further out for one of two reasons.

    So many intervals hold `together`, by Bonferroni's bound.
    """
    count, mean = len(results), min(max(float(results.mean()), scale.low), scale.high)
    if count < 2:
        return Estimate(mean, scale.low, scale.high)
    deviations, t = results - mean, _student_t(count - 1, together)
    squares = deviations**2
    margin = t * math.sqrt(squares.sum() / (count - 1) / count)

    # Skew: if the true mean lies towards the long tail, the true variance is larger than the sample's.
    # As in Wilson's interval, the margin on that side uses the variance at its own end.
    lean = t**2 / (2 * count) * float((squares * deviations).sum() / squares.sum()) if margin else 0.0
    below, above = (max(margin, side * lean + math.hypot(lean, margin)) for side in (-1, 1))

    # Results that the sample has missed, as in Clopper and Pearson's interval for 0 out of n.
    missed_share = 1 - (_TAIL / together) ** (1 / count)
    worst = max(min(float(results.min()), -scale.typical), scale.low)
    best = min(max(float(results.max()), scale.typical), scale.high)
    below, above = max(below, missed_share * (mean - worst)), max(above, missed_share * (best - mean))
    return Estimate(mean, max(mean - below, scale.low), min(mean + above, scale.high))


def ratio_over_deals(sums: Array, counts: Array, scale: Scale = SHARES) -> Estimate:
    """The mean of results that come several to a deal. Those of one deal need not be independent."""
    sums, counts = sums[counts > 0], counts[counts > 0]
    mean = float(sums.sum() / counts.sum())
    # The delta method: these have the same mean, and it varies as the ratio does.
    return over_deals(mean + (sums - mean * counts) / counts.mean(), scale)._replace(mean=mean)


def over_runs(figures: Sequence[float], scale: Scale) -> Estimate:
    """The mean of runs that were measured on deals of their own. That of one run may be anything."""
    mean = float(np.mean(figures))
    margin = _margin_across([np.array(figures)], 1)
    return Estimate(mean, max(mean - margin, scale.low), min(mean + margin, scale.high))


def across_runs(runs: Floats, scale: Scale) -> Estimate:
    """The mean of results [run, deal], for other seeds and other deals. That of one run may be anything."""
    return _with_both_errors(runs.mean(axis=0), [runs], scale, 1)


def between_groups(runs: Floats, others: Floats, scale: Scale, together: int = 1) -> Estimate:
    """By how much `runs` do better than `others`. Both are [run, deal], on the same deals."""
    by_deal = runs.mean(axis=0) - others.mean(axis=0)
    return _with_both_errors(by_deal, [runs, others], difference_scale(scale), together)


def difference_scale(scale: Scale) -> Scale:
    return Scale(scale.low - scale.high, scale.high - scale.low, scale.typical)


def _with_both_errors(by_deal: Floats, groups: Sequence[Floats], scale: Scale, together: int) -> Estimate:
    """Runs that met the same deals share some luck, which their spread doesn't show. The two errors add up.

    The luck that each run has by itself is in that spread already, and is not counted again.
    """
    mean, low, high = over_deals(by_deal, scale, together)
    if min(map(len, groups)) < 2:
        return Estimate(mean, scale.low, scale.high)
    across = _margin_across([runs.mean(axis=1) for runs in groups], together)
    own_luck = sum((runs - runs.mean(axis=0)).var(axis=1).mean() / (len(runs) - 1) for runs in groups)
    shared = math.sqrt(1 - own_luck / by_deal.var()) if by_deal.var() > own_luck else 0.0
    below, above = (max(margin, math.hypot(across, shared * margin)) for margin in (mean - low, high - mean))
    return Estimate(mean, max(mean - below, scale.low), min(mean + above, scale.high))


def _margin_across(groups: Sequence[Floats], together: int) -> float:
    """Student's for the mean of one group of figures, and Welch's for the difference between two."""
    counts = np.array([len(each) for each in groups])
    if counts.min() < 2:
        return math.inf
    variances = np.array([each.var(ddof=1) for each in groups]) / counts
    if not (variance := variances.sum()):
        return 0.0
    return _student_t(1 / ((variances / variance) ** 2 / (counts - 1)).sum(), together) * math.sqrt(variance)


def _student_t(degrees_of_freedom: float, together: int) -> float:
    from scipy.special import stdtrit  # slow to import

    return float(stdtrit(degrees_of_freedom, 1 - _TAIL / together))
