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
import uuid
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from cardzoo.envs.files import user_path
from cardzoo.envs.kernels import linking
from cardzoo.envs.kernels.fingerprint import fingerprint


@cache
def announce_compiling(folder: Path) -> None:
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


def announce_no_cache(cause: Exception) -> None:
    _say_once(f"every start will compile, since the cache fails with Numba {numba.__version__}: {cause}")


@cache
def _say_once(message: str) -> None:
    print(f"cardzoo: {message}", file=sys.stderr)


_LINKING = hashlib.sha256(Path(linking.__file__).read_bytes()).hexdigest()
"""It shapes the machine code of every kernel."""


def cache_folder() -> Path:
    if chosen := os.environ.get("CARDZOO_CACHE_DIR"):
        return user_path(chosen)
    return user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "cardzoo"


def _optional(method: Callable[..., Any]) -> Callable[..., Any]:
    """These use Numba's private API. Where that has changed, they give None, and the kernel is compiled."""

    @wraps(method)
    def attempt(*arguments: Any, **named: Any) -> Any:
        try:
            return method(*arguments, **named)
        except Exception as error:
            announce_no_cache(error)
            return None

    return attempt


class ContentCache(NullCache):  # type: ignore[misc]
    """One file for each function, signature and machine, so that processes can share the folder."""

    def __init__(self, function: FunctionType, options: dict[str, Any]) -> None:
        self._function = function
        self._options = sorted(options.items())

    def key(self, signature: Any, context: Any) -> str:
        versions = (sys.version, numba.__version__, np.__version__, _LINKING)
        settings = (config.BOUNDSCHECK, int(config.OPT), config.DEBUGINFO_DEFAULT, self._options)
        parts = (fingerprint(self._function), signature, context.codegen().magic_tuple(), versions, settings)
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]

    @_optional
    def unique_name(self, signature: Any, context: Any) -> str:
        return f"{self._function.__name__}_{self.key(signature, context)}"

    def _path(self, signature: Any, context: Any) -> Path:
        return cache_folder() / f"{self._function.__name__}-{self.key(signature, context)}.kernel"

    @_optional
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            stored = self._path(sig, target_context).read_bytes()
        except OSError:
            stored = b""
        checksum, payload = stored[:32], stored[32:]
        if hashlib.sha256(payload).digest() != checksum:
            announce_compiling(cache_folder())
            return None
        if dict(self._options)["_nrt"]:
            target_context.refresh()
        else:
            rtsys.initialize(target_context)  # all that such a kernel needs, and far quicker to load
        return CompileResult._rebuild(target_context, *pickle.loads(payload))

    @_optional
    def save_overload(self, sig: Any, cres: Any) -> None:
        holds_addresses = cres.library.has_dynamic_globals or linking.calls_by_address(cres.library)
        if holds_addresses or cres.fndesc.modname not in sys.modules:
            return  # it holds addresses, or needs a module, that only this process has
        path = self._path(sig, cres.target_context)
        payload = serialize.dumps(cres._reduce())
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            partial.write_bytes(hashlib.sha256(payload).digest() + payload)
            partial.replace(path)
        except OSError:  # without a cache, the next start just compiles again
            with contextlib.suppress(OSError):
                partial.unlink()
