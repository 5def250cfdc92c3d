"""A digest of everything that goes into a kernel's machine code.

A kernel names only the function or attribute that is extended. The code behind it is in Numba's registries.
"""

import hashlib
import sys
from collections.abc import Iterator
from itertools import chain
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numba.core import imputils
from numba.core.typing import templates

LIBRARIES = ("builtins", "math", "numpy", "numba", "llvmlite")
"""These change only with their version, which is part of the cache's key."""


class Extension(NamedTuple):
    target: Any
    """A function, an operator, or the name of an attribute or method."""
    implementation: FunctionType
    jit_options: dict[str, Any]


def users_extensions() -> list[Extension]:
    return [each for each in _all_extensions() if _is_users(each.implementation) or _is_users(each.target)]


def _is_users(function: Any) -> bool:
    if not isinstance(function, FunctionType) or not function.__module__:  # Numba generates some with none
        return False
    package = function.__module__.partition(".")[0]
    return package not in LIBRARIES and package not in sys.stdlib_module_names


def _all_extensions() -> Iterator[Extension]:
    for template in (*templates.builtin_registry.functions, *templates.builtin_registry.attributes):
        if hasattr(template, "_overload_func"):
            target = getattr(template, "_attr", template.key)
            yield Extension(target, template._overload_func, getattr(template, "_jit_options", {}))
    lowerings = imputils.builtin_registry
    for implementation, target, _ in (*lowerings.functions, *lowerings.getattrs, *lowerings.setattrs):
        yield Extension(target, implementation, {})


def fingerprint(function: FunctionType) -> str:
    """Changes when `function` does, or any function or constant that it uses, in whichever file."""
    digest = hashlib.sha256()
    seen: set[Any] = set()
    for part in chain(_describe(function, (), seen), _describe_extensions(seen)):
        digest.update(part.encode() + b"\0")
    return digest.hexdigest()


def _describe(value: Any, names: tuple[str, ...], seen: set[Any]) -> Iterator[str]:
    """`names` are those in the code that refers to `value`: any of them may be a module's attribute."""
    if isinstance(value, ModuleType):
        yield value.__name__
        if value.__name__.partition(".")[0] not in LIBRARIES and (value, names) not in seen:
            seen.add((value, names))
            for name in names:
                if name in vars(value):
                    yield from _describe(vars(value)[name], names, seen)
    elif hasattr(value, "py_func"):
        yield repr(sorted(value.targetoptions.items()))
        yield from _describe(value.py_func, names, seen)
    elif hasattr(value, "_defn"):  # a Numba intrinsic
        yield from _describe(value._defn, names, seen)
    elif hasattr(value, "_dispatcher"):  # from @vectorize
        yield from _describe(value._dispatcher, names, seen)
    elif hasattr(value, "class_type"):  # a @jitclass
        kind = value.class_type
        accessors = (each for pair in kind.jit_props.values() for each in pair.values())
        methods = (*kind.jit_methods.values(), *kind.jit_static_methods.values(), *accessors)
        yield from _describe((dict(kind.struct), *methods), names, seen)
    elif isinstance(value, FunctionType):
        yield f"{value.__module__}.{value.__code__.co_qualname}"
        if value not in seen and str(value.__module__).partition(".")[0] not in LIBRARIES:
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
    yield from _describe(parts, tuple(_names_in(function.__code__)), seen)


def _describe_extensions(seen: set[Any]) -> Iterator[str]:
    """The extensions of Numba that users' functions among `seen` may call, and those that these may call."""
    unused = users_extensions() if _users_functions(seen) else []
    while True:
        callers = _users_functions(seen)
        used = [each for each in unused if any(_may_call(caller, each.target) for caller in callers)]
        if not used:
            return
        unused = [each for each in unused if not any(each is other for other in used)]
        for extension in used:
            yield from _describe((extension.implementation, extension.jit_options), (), seen)


def _users_functions(seen: set[Any]) -> list[FunctionType]:
    functions = (each for each in seen if isinstance(each, FunctionType))
    return [each for each in functions if not str(each.__module__).startswith("cardzoo.")]


def _may_call(caller: FunctionType, target: Any) -> bool:
    if getattr(target, "__module__", None) == "_operator":  # bytecode uses these without naming them
        return True
    names, values = set(_names_in(caller.__code__)), _values_used_by(caller)
    values += [vars(each).get(name) for each in values if isinstance(each, ModuleType) for name in names]
    name = target if isinstance(target, str) else getattr(target, "__name__", None)
    return name in names or (target is not None and any(each is target for each in values))


def _values_used_by(function: FunctionType) -> list[Any]:
    used = [
        function.__globals__[name] for name in _names_in(function.__code__) if name in function.__globals__
    ]
    return used + [cell.cell_contents for cell in function.__closure__ or ()]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
