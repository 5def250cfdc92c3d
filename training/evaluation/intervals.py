"""Confidence intervals."""

import math

import numpy as np
from numpy.typing import NDArray


def interval(samples: NDArray[np.float64]) -> tuple[float, float]:
    """The 95% interval of the mean of independent samples, by the normal approximation."""
    mean, margin = float(samples.mean()), 1.96 * float(samples.std(ddof=1)) / math.sqrt(len(samples))
    return mean - margin, mean + margin
