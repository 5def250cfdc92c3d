"""What users have added to Numba with `@overload`, `@overload_method`, `@lower_builtin` and their kin.

A kernel names only the function or attribute that is extended. The code behind it is in Numba's registries.
"""

import sys
from collections.abc import Iterator
from types import FunctionType
from typing import Any, NamedTuple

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
