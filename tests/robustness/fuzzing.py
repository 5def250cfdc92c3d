"""What the Hypothesis tests share. CARDZOO_FUZZ=20 makes them try twenty times as many examples."""

import os

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def seeded(examples):
    return settings(
        max_examples=examples * int(os.environ.get("CARDZOO_FUZZ", 1)),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


_ODDITIES = [
    *(None, True, -1, 0, 1, 2, 64, 2**31, 2**63, 2**64, 10**400, 0.5, 1e300, float("nan"), float("inf")),
    *("", " ", "1", "1e3", "AS", "10♥", "player_0", "\0", "\ud800", "x" * 5000, b"AS", (), [[]], {1}, object),
    *(
        np.int8(-1),
        np.uint64(2**63),
        np.float32(1),
        np.array(1),
        np.array([1, 2]),
        np.zeros((2, 2)),
        np.True_,
    ),
]
oddities = st.integers(0, len(_ODDITIES) - 1).map(_ODDITIES.__getitem__)
junk = st.one_of(
    oddities,
    st.integers(-3, 70),
    st.text(max_size=4),
    st.lists(oddities, max_size=4),
    st.dictionaries(st.sampled_from(["hands", "position", "seed", 1, None]), oddities, max_size=2),
)
"""Whatever may end up in an argument or a file by mistake."""


def mostly(sound, wrong=junk, one_in=6):
    return st.integers(1, one_in).flatmap(lambda draw: wrong if draw == one_in else sound)
