"""Numba's dispatcher, with our cache. This is private API: `kernel` does without if it has changed."""

from typing import Any

from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from cardzoo.envs.compiled.cache import ContentCache


class Kernel(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, py_func: Any, locals: Any = None, targetoptions: Any = None) -> None:
        super().__init__(py_func, locals or {}, targetoptions)
        for option in targetoptions:
            getattr(self.targetdescr.options, option)  # fail now, and not at the first call
        self._cache = ContentCache(py_func, targetoptions)

    def get_call_template(self, args: Any, *rest: Any, **named: Any) -> Any:
        # One compilation serves constants and record fields of every width.
        return super().get_call_template(tuple(_widened(each) for each in args), *rest, **named)

    def compile(self, sig: Any, *rest: Any, **named: Any) -> Any:
        # Numba numbers its symbols afresh in each process, so cached kernels could take each other's.
        with global_compiler_lock:
            name = self.py_func.__qualname__
            self.py_func.__qualname__ = self._cache.unique_name(sig, self.targetctx) or name
            try:
                return super().compile(sig, *rest, **named)
            finally:
                self.py_func.__qualname__ = name


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind != types.uint64 else kind
