"""Asking for memory before it is needed."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

_CACHE_LINE = 64

if TYPE_CHECKING:

    def prefetch(array: NDArray[Any], start: int, stop: int) -> None: ...
else:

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
