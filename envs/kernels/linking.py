"""Making machine code once, for the whole of a kernel that Python calls.

Numba would give each small function a wrapper for Python and machine code of its own, and then make that
code again in each caller. Here a callee stays LLVM code, which its outermost caller links in and optimises.
This and the cache use private parts of Numba, which is why its version has an upper bound.
"""

from typing import Any, ClassVar

from llvmlite.binding import Linkage
from numba import types
from numba.core.codegen import JITCodeLibrary, RuntimeLinker
from numba.core.compiler import Compiler, Flags


def calls_by_address(library: Any) -> bool:
    """As functions do that call each other. Numba fills in the address when it compiles them."""
    return any(each.name.startswith(RuntimeLinker.PREFIX) for each in library._final_module.global_variables)


class _EntryLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        # LLVM inlines an internal function that has one caller, and drops the arguments that others ignore.
        for function in self.get_defined_functions():
            if function.linkage == Linkage.linkonce_odr and not function.name.startswith("NRT_"):
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _CalleeLibrary(JITCodeLibrary):  # type: ignore[misc]
    _for_callers: Any = None

    def _optimize_final_module(self) -> None:
        if calls_by_address(self):
            super()._optimize_final_module()  # an address takes machine code
            return
        for function in self.get_defined_functions():
            if function.linkage == Linkage.external:
                function.linkage = Linkage.linkonce_odr
        self._for_callers = self._final_module.clone()
        for function in self.get_defined_functions():
            function.linkage = Linkage.available_externally  # so no machine code is made

    def _get_module_for_linking(self) -> Any:
        return self._for_callers or super()._get_module_for_linking()


class _Flags(Flags):  # type: ignore[misc]
    def get_mangle_string(self) -> str:
        """Numba takes the functions of a recursion to have the same flags in their names. Ours differ."""
        return "kernel"


class EntryCompiler(Compiler):  # type: ignore[misc]
    """For a kernel that Python calls."""

    library_class: ClassVar[Any] = _EntryLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        self.state.flags = _Flags(self.state.flags)
        self.state.flags.noalias = _are_state_and_features(self.state.args)
        return super().compile_extra(function)


class CalleeCompiler(EntryCompiler):
    """For a kernel that other compiled code calls."""

    library_class = _CalleeLibrary


def _are_state_and_features(arguments: tuple[Any, ...]) -> bool:
    """These can't overlap, so the state needn't be read again after each feature is written."""
    match [each for each in arguments if not isinstance(each, types.Number | types.Boolean)]:
        case [types.Record() as state, types.Array(dtype=types.float32)]:
            return all(state.dtype[name].base.kind != "f" for name in state.fields)
    return False
