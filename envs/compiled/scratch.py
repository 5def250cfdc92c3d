"""Working space for kernels, which can't make arrays."""

from typing import TYPE_CHECKING

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cardzoo.envs.compiled.structs import Ints

if TYPE_CHECKING:

    def scratch(size: int) -> Ints: ...
else:

    @intrinsic(prefer_literal=True)
    def scratch(typing_context, size):
        """A constant number of integers on the stack, all zero. They last until the caller returns."""
        if not isinstance(size, types.IntegerLiteral):
            return None
        kind = types.Array(types.int64, 1, "C")

        def generate(context, builder, signature, args):
            item = context.get_data_type(types.int64)
            data = cgutils.alloca_once(builder, item, size=size.literal_value)
            width = context.get_constant(types.intp, 8)
            cgutils.memset(builder, data, context.get_constant(types.intp, 8 * size.literal_value), 0)
            array = context.make_array(kind)(context, builder)
            shape = [context.get_constant(types.intp, size.literal_value)]
            context.populate_array(
                array, data=data, shape=shape, strides=[width], itemsize=width, meminfo=None
            )
            return array._getvalue()

        return kind(size), generate
