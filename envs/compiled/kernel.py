"""The decorator for compiled functions."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from cardzoo.envs.compiled.cache import ContentCache

Function = TypeVar("Function", bound=Callable[..., Any])


class Kernel(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, py_func: Any, locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(py_func, locals or {}, targetoptions)
        self._cache = ContentCache(py_func, targetoptions)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # One compilation serves constants and record fields of every width.
        return super().get_call_template(tuple(_widened(each) for each in args), kws)

    def compile(self, sig: Any) -> Any:
        # Numba numbers its symbols afresh in each process, so cached kernels could take each other's.
        with global_compiler_lock:
            name = self.py_func.__qualname__
            self.py_func.__qualname__ = f"{self.py_func.__name__}_{self._cache.key(sig, self.targetctx)}"
            try:
                return super().compile(sig)
            finally:
                self.py_func.__qualname__ = name


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind != types.uint64 else kind


def _compiled(function: Function, *, allocates: bool) -> Function:
    options = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, Kernel(function, targetoptions=options | {"_nrt": allocates}))


def kernel(function: Function) -> Function:
    """Compile `function` when first called, and keep the result on disk.

    It checks no bounds, releases the GIL and can't make arrays: counting references to them would
    cost more than the rules do.
    """
    return _compiled(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    """A `kernel` that may make arrays for its own use. It must not return one to a plain kernel."""
    return _compiled(function, allocates=True)
