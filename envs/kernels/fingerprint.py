"""A digest of everything that goes into a kernel's machine code."""

import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.core import imputils
from numba.core.typing import templates

from cardzoo.envs.user_folders import is_from_a_users_folder

LIBRARIES = {"builtins", "math", "numpy", "numba", "llvmlite"}
"""These change only with their version, which is part of the cache's key."""
_UNKNOWN = "?"


def fingerprint(function: FunctionType) -> str | None:
    """Changes when `function` does, or any function or constant that it uses, in whichever file.

    None if it may run code that can't be seen from here: a jitclass, a ufunc or an extension of Numba.
    """
    seen: set[Any] = set()
    parts = list(_describe(function, (), seen))
    if _UNKNOWN in parts or (any(map(_is_users, seen)) and any(map(_is_users, _extensions_of_numba()))):
        return None
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def _is_library(module: object) -> bool:
    return str(module).partition(".")[0] in LIBRARIES


def _is_users(function: Any) -> bool:
    if not isinstance(function, FunctionType) or not (module := function.__module__):
        return False  # Numba generates some functions with no module
    known = {"cardzoo", *LIBRARIES, *sys.stdlib_module_names}
    return is_from_a_users_folder(module) or module.partition(".")[0] not in known


def _extensions_of_numba() -> Iterator[Any]:
    """The targets and implementations of `@overload`, `@lower_builtin` and their kin."""
    for template in (*templates.builtin_registry.functions, *templates.builtin_registry.attributes):
        yield from (getattr(template, "key", None), getattr(template, "_overload_func", None))
    lowerings = imputils.builtin_registry
    for entry in (*lowerings.functions, *lowerings.getattrs, *lowerings.setattrs, *lowerings.casts):
        yield from entry[:2]


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """`names` are those in the code that refers to `value`: any of them may be a module's attribute."""
    if isinstance(value, ModuleType):
        yield value.__name__
        if not _is_library(value.__name__) and (value, names) not in seen:
            seen.add((value, names))
            for name in names:
                if name in vars(value):
                    yield from _describe(vars(value)[name], names, seen)
    elif hasattr(value, "py_func"):
        declared = () if value._can_compile else value.nopython_signatures  # as in @njit("int8(int64)")
        yield repr((sorted(value.targetoptions.items()), sorted(value.locals.items()), declared))
        yield from _describe(value.py_func, names, seen)
    elif hasattr(value, "_defn"):  # a Numba intrinsic
        yield from _describe(value._defn, names, seen)
    elif type(value).__module__.startswith("numba.") and not isinstance(value, types.Type):
        yield _UNKNOWN
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__code__.co_qualname}"
        if value not in seen and not _is_library(value.__module__):
            seen.add(value)
            yield from _describe_function(value, seen)
    elif isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names} {value.co_varnames} {value.co_freevars}"
        yield from _describe(value.co_consts, names, seen)
    elif isinstance(value, tuple):
        yield f"{len(value)} {getattr(value, '_fields', '')}"
        for item in value:
            yield from _describe(item, names, seen)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    elif isinstance(value, type):
        members = {name: each.value for name, each in getattr(value, "__members__", {}).items()}
        yield f"{value!r} {getattr(value, '_fields', '')} {getattr(value, '_field_defaults', '')} {members}"
    else:
        yield repr(value)


def _describe_function(function: FunctionType, seen: set[Any]) -> Iterator[str]:
    parts = (function.__code__, function.__defaults__, *_values_used_by(function))
    yield from _describe(parts, tuple(names_in(function.__code__)), seen)


def _values_used_by(function: FunctionType) -> list[Any]:
    used = [
        function.__globals__[name] for name in names_in(function.__code__) if name in function.__globals__
    ]
    return used + [cell.cell_contents for cell in function.__closure__ or ()]


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
