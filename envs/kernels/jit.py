"""The decorator for compiled functions: Numba's dispatcher, with our cache."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast

import numba
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from cardzoo.envs.kernels.cache import ContentCache
from cardzoo.envs.kernels.linking import CalleeCompiler, EntryCompiler

Function = TypeVar("Function", bound=Callable[..., Any])


@contextmanager
def collector_paused() -> Iterator[None]:
    """Python's garbage collector."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


class _CachedDispatcher(CPUDispatcher):  # type: ignore[misc]
    compiler_class: ClassVar[Any]

    def __init__(self, py_func: Any, locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(py_func, locals or {}, targetoptions, pipeline_class=self.compiler_class)
        self._cache = ContentCache(py_func, targetoptions)

    def get_call_template(self, args: Any, *rest: Any, **named: Any) -> Any:
        return super().get_call_template(tuple(widened(each) for each in args), *rest, **named)

    def compile(self, sig: Any, *rest: Any, **named: Any) -> Any:
        with global_compiler_lock, collector_paused():  # it would go through all of torch, again and again
            if sig in self.overloads:
                return self.overloads[sig].entry_point
            # Numba numbers its symbols afresh in each process, so cached kernels could take each other's.
            name = self.py_func.__qualname__
            self.py_func.__qualname__ = self._cache.begin(sig, self.targetctx) or name
            try:
                return super().compile(sig, *rest, **named)
            finally:
                self.py_func.__qualname__ = name


class _Callee(_CachedDispatcher):
    """A kernel as other compiled code calls it. Python can't."""

    compiler_class = CalleeCompiler


class Kernel(_CachedDispatcher):
    compiler_class = EntryCompiler

    @property
    def _numba_type_(self) -> Any:
        """What compiled code finds under this kernel's name. A recursive call stays with the kernel."""
        return types.Dispatcher(self if self.is_compiling else self._callee)

    @cached_property
    def _callee(self) -> _Callee:
        return _Callee(self.py_func, self.locals, self.targetoptions | {"no_cpython_wrapper": True})


def widened(kind: Any) -> Any:
    """The type in which a kernel takes an argument: one compilation serves integers of every width."""
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind != types.uint64 else kind


def kernel(function: Function) -> Function:
    """Compile `function` when first called, and keep the result on disk.

    It checks no bounds, releases the GIL and can't make arrays: counting references to them would
    cost more than the rules do.
    """
    options = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, Kernel(function, targetoptions=options | {"_nrt": False}))


def for_arguments_like(function: Function, *examples: Any) -> Function:
    """The kernel's code for arguments of just these types. It checks none, which halves a call's cost."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, examples))))
