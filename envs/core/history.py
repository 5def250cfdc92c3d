"""What a seat has seen of a deal, in order."""

import numpy as np
from numpy.typing import NDArray

Histories = NDArray[np.int8]
"""[N, T, 3]: one event a row."""
