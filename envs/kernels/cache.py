"""Compiled kernels on disk.

Numba's own cache watches only the file that defines a function, so it goes stale when a callee
changes, and it never hits for closures. This one is keyed on content, and changes no Numba setting.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from cardzoo.envs.files import user_path
from cardzoo.envs.kernels import linking
from cardzoo.envs.kernels.fingerprint import fingerprint

_LINKING = hashlib.sha256(Path(linking.__file__).read_bytes()).hexdigest()
_VERSIONS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, _LINKING)
"""Of all that shapes the machine code of every kernel."""


def cache_folder() -> Path:
    if chosen := os.environ.get("CARDZOO_CACHE_DIR"):
        return user_path(chosen)
    return user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "cardzoo"


def cached_bytes(function: FunctionType, settings: object, make: Callable[[], bytes]) -> bytes:
    """What `make` compiles from `function`. The `repr` of `settings` covers all else that this depends on."""
    name = _unique_name(function, settings)
    if (code := _load(name)) is None:
        _save(name, code := make())
    return code


class ContentCache(NullCache):  # type: ignore[misc]
    """One file for each function, signature and machine, so that processes can share the folder."""

    def __init__(self, function: FunctionType, options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._names: dict[Any, str | None] = {}

    def begin(self, signature: Any, context: Any) -> str | None:
        """Before a signature is loaded or compiled. Returns the name of its file."""
        settings = signature, context.codegen().magic_tuple(), sorted(self._options.items())
        self._names[signature] = _unique_name(self._function, settings)
        return self._names[signature]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (code := _load(self._names[sig])) is None:
            return None
        rtsys.initialize(target_context)  # all that a kernel needs, and far quicker than a `refresh`
        return CompileResult._rebuild(target_context, *pickle.loads(code))

    def save_overload(self, sig: Any, cres: Any) -> None:
        holds_addresses = cres.library.has_dynamic_globals or linking.calls_by_address(cres.library)
        if holds_addresses or cres.fndesc.modname not in sys.modules:
            return  # it holds addresses, or needs a module, that only this process has
        _save(self._names[sig], serialize.dumps(cres._reduce()))


def _unique_name(function: FunctionType, settings: object) -> str | None:
    """None for a kernel that can't be kept, since a change to it might go unnoticed."""
    if (code := fingerprint(function)) is None:
        return None
    parts = (code, settings, config.BOUNDSCHECK, int(config.OPT), config.DEBUGINFO_DEFAULT, _VERSIONS)
    return f"{function.__name__}_{hashlib.sha256(repr(parts).encode()).hexdigest()[:24]}"


def _load(name: str | None) -> bytes | None:
    if name is None:
        _say_once("kernels that may use a jitclass, a ufunc or an overload of yours compile at every start")
        return None
    with contextlib.suppress(OSError):
        stored = (cache_folder() / f"{name}.kernel").read_bytes()
        if hashlib.sha256(stored[32:]).digest() == stored[:32]:  # which a torn file fails too
            return stored[32:]
    _announce_compiling(cache_folder())
    return None


def _save(name: str | None, code: bytes) -> None:
    if name is not None:
        with contextlib.suppress(OSError):  # the next start just compiles again
            (cache_folder() / f"{name}.kernel").write_bytes(hashlib.sha256(code).digest() + code)


@cache
def _announce_compiling(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        _say_once(
            f"compiling, as every start will, since {folder} can't be written ({error.strerror}). "
            "Set CARDZOO_CACHE_DIR to another folder."
        )
    else:
        _say_once(f"compiling on first use; the result is kept in {folder}")


@cache
def _say_once(message: str) -> None:
    print(f"cardzoo: {message}", file=sys.stderr)
