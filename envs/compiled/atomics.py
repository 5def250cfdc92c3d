"""Counters that threads share, as items of an int64 array."""

from typing import TYPE_CHECKING, Any

from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])


if TYPE_CHECKING:

    def atomic_add(counters: NDArray[Any], index: int, amount: int) -> int: ...
    def atomic_read(counters: NDArray[Any], index: int) -> int: ...
else:

    @intrinsic
    def atomic_add(typing_context, counters, index, amount):
        """Returns the value from before."""

        def generate(context, builder, signature, args):
            return builder.atomic_rmw("add", _address(context, builder, signature, args), args[2], "acq_rel")

        return types.int64(counters, types.int64, types.int64), generate

    @intrinsic
    def atomic_read(typing_context, counters, index):
        def generate(context, builder, signature, args):
            return builder.load_atomic(_address(context, builder, signature, args), "acquire", 8)

        return types.int64(counters, types.int64), generate
