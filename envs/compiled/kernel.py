"""The decorator for compiled functions."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from cardzoo.envs.compiled.notices import announce_no_cache

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, *, allocates: bool) -> Function:
    public = {"nopython": True, "nogil": True, "error_model": "numpy"}
    try:
        from cardzoo.envs.compiled.dispatcher import Kernel

        compiled = Kernel(function, targetoptions=public | {"no_cfunc_wrapper": True, "_nrt": allocates})
    except (ImportError, AttributeError, TypeError) as error:  # a Numba with another private API
        compiled = numba.jit(**public)(function)
        announce_no_cache(error)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` when first called, and keep the result on disk.

    It checks no bounds, releases the GIL and can't make arrays: counting references to them would
    cost more than the rules do.
    """
    return _compiled(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    """A `kernel` that may make arrays for its own use. It must not return one to a plain kernel."""
    return _compiled(function, allocates=True)


def for_arguments_like(function: Function, *examples: Any) -> Function:
    """The kernel's code for arguments of just these types. It checks none, which halves a call's cost."""
    return cast(Function, cast(Any, function).compile(tuple(map(numba.typeof, examples))))
