"""A digest of everything that goes into a kernel's machine code."""

import hashlib
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# These change only with their version, which is part of the cache's key.
_LIBRARIES = ("builtins", "math", "numpy", "numba", "llvmlite")


def fingerprint(function: FunctionType) -> str:
    """Changes when `function` does, or any function or constant that it uses, in whichever file."""
    digest = hashlib.sha256()
    for part in _describe(function, (), set()):
        digest.update(part.encode() + b"\0")
    return digest.hexdigest()


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """`names` are those in the code that refers to `value`: any of them may be a module's attribute."""
    if isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in _LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            for name in names:
                if name in vars(value):
                    yield from _describe(vars(value)[name], names, seen)
    elif hasattr(value, "py_func"):
        yield repr(sorted(value.targetoptions.items()))
        yield from _describe(value.py_func, names, seen)
    elif hasattr(value, "_defn"):  # a Numba intrinsic
        yield from _describe(value._defn, names, seen)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__code__.co_qualname}"
        if value not in seen and str(value.__module__).partition(".")[0] not in _LIBRARIES:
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
    names = tuple(_names_in(function.__code__))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
    yield from _describe((function.__code__, function.__defaults__, *used, *enclosed), names, seen)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
