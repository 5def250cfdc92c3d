"""Sets of cards or actions as the bits of an integer, and their way into and out of features."""

from typing import TYPE_CHECKING

import numpy as np
from numba import types
from numba.extending import intrinsic

from cardzoo.envs.arrays import NONE, Array
from cardzoo.envs.kernels.cpu import from_nth
from cardzoo.envs.kernels.cpu import read_set as read_set
from cardzoo.envs.kernels.cpu import write_set as write_set
from cardzoo.envs.kernels.jit import kernel

if TYPE_CHECKING:

    def count(bits: int) -> int: ...
    def _trailing_zeros(bits: int) -> int: ...
    def _leading_zeros(bits: int) -> int: ...
else:

    @intrinsic
    def count(typing_context, bits):
        return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])

    @intrinsic
    def _trailing_zeros(typing_context, bits):
        def generate(context, builder, _, args):
            return builder.cttz(args[0], context.get_constant(types.boolean, False))

        return types.int64(types.int64), generate

    @intrinsic
    def _leading_zeros(typing_context, bits):
        def generate(context, builder, _, args):
            return builder.ctlz(args[0], context.get_constant(types.boolean, False))

        return types.int64(types.int64), generate


@kernel
def only(member: int) -> int:
    """The set of just `member`, or the empty set for NONE."""
    return 1 << member if member >= 0 else 0


@kernel
def has(bits: int, member: int) -> bool:
    return (bits >> member) & 1 != 0


@kernel
def lowest(bits: int) -> int:
    return _trailing_zeros(bits) if bits else NONE


@kernel
def highest(bits: int) -> int:
    return 63 - _leading_zeros(bits)


@kernel
def without_lowest(bits: int) -> int:
    return bits & (bits - 1)


@kernel
def nth(bits: int, index: int) -> int:
    """The member that has `index` members below it."""
    return lowest(from_nth(bits, index))


@kernel
def above(member: int) -> int:
    """All numbers greater than `member`."""
    return -2 << member


@kernel
def or_else(preferred: int, fallback: int) -> int:
    return preferred if preferred else fallback


@kernel
def write_choice(out: Array, start: int, choice: int) -> None:
    """One-hot, into features that are zero so far. NONE leaves them so."""
    if choice >= 0:
        out[start + choice] = 1


@kernel
def read_choice(features: Array, start: int, size: int) -> int:
    return lowest(read_set(features, start, size))


@kernel
def write_number(out: Array, index: int, number: int, scale: int) -> None:
    """Write `number / scale`, which is quicker to work out in single precision."""
    out[index] = np.float32(number) / np.float32(scale)


@kernel
def read_number(features: Array, index: int, scale: int) -> int:
    """The whole number that was written as `number / scale`."""
    return int(features[index] * scale + 0.5)
