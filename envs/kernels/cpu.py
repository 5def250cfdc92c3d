"""The CPU as a device for kernels: its arrays, its loop over rows, and the helpers that use its instructions.

`cuda` has a twin of each that a GPU can't run. Writing sets as features is most of the work of an
observation, and Numba does not vectorise it from a plain loop.
"""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from cardzoo.envs.arrays import Array, Ints, StateArray
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.kernels.jit import kernel

_LANES = 16
_CACHE_LINE = 64
THREADS_IN_ROW = 8
_WORD = ir.IntType(64)


class NotForGpuError(CardzooError):
    """A kernel does something that only the CPU can."""


class Device:
    """Where kernels run. This one is the CPU, whose arrays are NumPy's; a GPU's are torch's."""

    def array(self, values: Any) -> Any:
        """`values` as an array of this device, without a copy if they are here already."""
        return np.asarray(values)

    def host(self, array: Any) -> Array:
        """The way back to NumPy."""
        return np.asarray(array)

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike, *, by_cell: bool = False) -> Any:
        """An array, laid out as suits a kernel that fills it by `each_row`, or else by `each_cell`."""
        return np.empty(shape, dtype)

    def launch(self, function: Callable[..., None], threads: int, *arguments: Any) -> None:
        """Call a kernel whose work is one loop: `each_row`, or `each_cell` with THREADS_IN_ROW for a row."""
        function(*arguments)

    def __reduce__(self) -> Any:
        return "CPU"


CPU = Device()


@kernel
def each_row(start: int, stop: int) -> range:
    """The loop of a kernel for any device. A GPU gives each row a thread, so no row may need another."""
    return range(start, stop)


@kernel
def each_cell(rows: int, columns: int) -> tuple[range, range]:
    """Likewise for two nested loops, as in copying wide rows. A GPU shares each row among several threads."""
    return range(rows), range(columns)


@kernel
def is_gpu() -> bool:
    return False


@kernel
def check_out(states: StateArray) -> StateArray:
    """An array in which to work on `states[0]`, until `check_in`. The CPU works in place."""
    return states


@kernel
def check_in(states: StateArray, checked_out: StateArray) -> None:
    pass


def _is_flat(array: Any) -> bool:
    return isinstance(array, types.Array) and array.ndim == 1 and array.layout == "C"


def _vector_at(context: Any, builder: Any, array_type: Any, value: Any, index: Any, lanes: int) -> Any:
    """A pointer to so many items of a flat array."""
    array = context.make_array(array_type)(context, builder, value)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, _WORD(lanes - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    vector = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def _covering_chunks(size: int) -> Iterator[tuple[int, int]]:
    """Each one's first item and its lanes, a power of two. The last may overlap the one before."""
    covered = 0
    while covered < size:
        enough = 1 << (size - covered - 1).bit_length()
        lanes = min(enough, _LANES, 1 << size.bit_length() - 1)
        yield min(covered, size - lanes), lanes
        covered += lanes


def _each_chunk(context: Any, builder: Any, signature: Any, args: Any, emit: Callable[..., None]) -> None:
    """Call `emit(pointer, vector type, first member)` for vectors that cover `args`: array, start, size."""
    array_type, size_type = signature.args[0], signature.args[2]

    def chunk(first: Any, lanes: int) -> None:
        pointer = _vector_at(context, builder, array_type, args[0], builder.add(args[1], first), lanes)
        emit(pointer, ir.VectorType(context.get_data_type(array_type.dtype), lanes), first)

    if isinstance(size_type, types.IntegerLiteral):
        for first, lanes in _covering_chunks(size_type.literal_value):
            chunk(_WORD(first), lanes)
        return
    last = builder.sub(args[2], _WORD(_LANES))
    with builder.if_else(builder.icmp_signed("<", last, _WORD(0))) as (short, long):
        with short, cgutils.for_range(builder, args[2]) as loop:
            chunk(loop.index, 1)
        with long:
            with cgutils.for_range_slice(builder, _WORD(0), last, _WORD(_LANES)) as (first, _):
                chunk(first, _LANES)
            chunk(last, _LANES)  # it may overlap the one before, which does no harm


def copy_words(builder: Any, target: Any, source: Any, size: int) -> None:
    """A state is a whole number of them, since it holds a 64-bit generator. A GPU would copy byte by byte."""
    target, source = (builder.bitcast(each, _WORD.as_pointer()) for each in (target, source))
    words = [builder.load(builder.gep(source, [_WORD(index)])) for index in range(size // 8)]
    for index, word in enumerate(words):
        builder.store(word, builder.gep(target, [_WORD(index)]))


def _size_type(size: Any) -> Any:
    return size if isinstance(size, types.IntegerLiteral) else types.int64


if TYPE_CHECKING:

    def write_set(out: Array, start: int, size: int, bits: int) -> None: ...
    def read_set(features: Array, start: int, size: int) -> int: ...
    def from_nth(bits: int, index: int) -> int: ...
    def scratch(size: int) -> Ints: ...
    def copy_of(state: Any) -> Any: ...
    def prefetch(array: Array, start: int, stop: int) -> None: ...
else:

    @intrinsic(prefer_literal=True)
    def write_set(typing_context, out, start, size, bits):
        """One feature for each of `size` possible members: 1 if it is in the set."""

        def generate(context, builder, signature, args):
            def emit(pointer, vector, first):
                members = builder.trunc(builder.lshr(args[3], first), ir.IntType(vector.count))
                flags = builder.bitcast(members, ir.VectorType(ir.IntType(1), vector.count))
                ones, zeros = (ir.Constant(vector, [value] * vector.count) for value in (1, 0))
                builder.store(builder.select(flags, ones, zeros), pointer, align=1)

            _each_chunk(context, builder, signature, args, emit)
            return context.get_dummy_value()

        if _is_flat(out):
            return types.none(out, types.int64, _size_type(size), types.int64), generate
        return None

    @intrinsic(prefer_literal=True)
    def read_set(typing_context, features, start, size):
        """The set whose members' features are not zero."""

        def generate(context, builder, signature, args):
            bits = cgutils.alloca_once_value(builder, _WORD(0))
            differs = (
                builder.fcmp_unordered if isinstance(features.dtype, types.Float) else builder.icmp_signed
            )

            def emit(pointer, vector, first):
                flags = differs("!=", builder.load(pointer, align=1), ir.Constant(vector, [0] * vector.count))
                members = builder.zext(builder.bitcast(flags, ir.IntType(vector.count)), _WORD)
                builder.store(builder.or_(builder.load(bits), builder.shl(members, first)), bits)

            _each_chunk(context, builder, signature, args, emit)
            return builder.load(bits)

        if _is_flat(features):
            return types.int64(features, types.int64, _size_type(size)), generate
        return None

    @intrinsic(prefer_literal=True)
    def scratch(typing_context, size):
        """A constant number of integers on the stack, all zero. They last until the caller returns."""
        if not isinstance(size, types.IntegerLiteral):
            return None
        kind = types.Array(types.int64, 1, "C")

        def generate(context, builder, signature, args):
            array, length = context.make_array(kind)(context, builder), size.literal_value
            data = cgutils.alloca_once(builder, _WORD, size=length)
            cgutils.memset(builder, data, _WORD(8 * length), 0)
            context.populate_array(
                array, data=data, shape=[_WORD(length)], strides=[_WORD(8)], itemsize=_WORD(8), meminfo=None
            )
            return array._getvalue()

        return kind(size), generate

    @intrinsic
    def copy_of(typing_context, state):
        """On the stack. It lasts until the caller returns."""

        def generate(context, builder, signature, args):
            copy = cgutils.alloca_once(builder, _WORD, size=state.size // 8)
            copy_words(builder, copy, args[0], state.size)
            return builder.bitcast(copy, args[0].type)

        return state(state), generate

    @intrinsic
    def prefetch(typing_context, array, start, stop):
        """Begin to fetch items `start` to `stop` for writing. It's a hint: they may lie past the end."""

        def generate(context, builder, signature, args):
            data = context.make_array(array)(context, builder, args[0]).data
            number = ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
            hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
            stride = args[1].type(_CACHE_LINE * 8 // array.dtype.bitwidth)
            with cgutils.for_range_slice(builder, args[1], args[2], stride) as (index, _):
                address = builder.bitcast(builder.gep(data, [index]), cgutils.voidptr_t)
                builder.call(hint, [address, number(1), number(3), number(1)])  # to write, keep, data
            return context.get_dummy_value()

        return types.none(array, types.int64, types.int64), generate

    @intrinsic
    def from_nth(typing_context, bits, index):
        """The set without its `index` lowest members. Where one instruction does that, it saves a loop."""

        def generate(context, builder, _, args):
            word = args[0].type
            if "+bmi2" in context.codegen().magic_tuple()[2].split(","):
                kind = ir.FunctionType(word, [word, word])
                deposit = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.bmi.pdep.64")
                return builder.call(deposit, [builder.shl(word(-1), args[1]), args[0]])
            left = cgutils.alloca_once_value(builder, args[0])
            with cgutils.for_range(builder, args[1]):
                members = builder.load(left)
                builder.store(builder.and_(members, builder.sub(members, word(1))), left)
            return builder.load(left)

        return types.int64(types.int64, types.int64), generate
