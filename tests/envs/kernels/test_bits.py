import os
import subprocess
import sys

import numpy as np
import pytest

from cardzoo.envs.kernels.bits import read_number, read_set, write_number, write_set
from cardzoo.envs.kernels.jit import kernel


def with_constant(constant):
    @kernel
    def with_constant_size(out, size, bits):
        write_set(out, 2, constant, bits)
        return read_set(out, 2, constant)

    return with_constant_size


@kernel
def with_variable_size(out, size, bits):
    write_set(out, 2, size, bits)
    return read_set(out, 2, size)


@pytest.mark.parametrize(
    ("round_trip", "size"),
    [(with_constant(size), size) for size in (1, 3, 7, 16, 19, 20, 31, 63)]
    + [(with_variable_size, size) for size in (0, 1, 15, 16, 17, 32, 33, 63)],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_sets_go_into_features_and_back_and_touch_nothing_else(round_trip, size, dtype):
    for bits in [0, 2**size - 1, *np.random.default_rng(0).integers(2**size, size=20).tolist()]:
        out = np.full(70, 7, dtype)
        assert round_trip(out, size, bits) == bits
        assert out.tolist() == [7, 7, *(bits >> member & 1 for member in range(size)), *[7] * (68 - size)]


@pytest.mark.parametrize("scale", [5, 6, 8, 26, 40, 66, 200, 400])
def test_numbers_are_written_as_python_would_divide_them(scale):
    out = np.zeros(scale + 1, np.float32)
    for number in range(scale + 1):
        write_number(out, number, number, scale)
        assert out[number] == np.float32(number / scale) and read_number(out, number, scale) == number


@pytest.mark.parametrize("processor", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["this", "generic"])
def test_nth_member_with_and_without_the_processors_own_instruction(processor):
    script = """
from cardzoo.envs.kernels.bits import nth
print(*(nth(2**62 + 0b101100, index) for index in range(5)))
"""
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | processor, capture_output=True)
    assert done.stdout.split() == b"2 3 5 62 -1".split(), done.stderr
