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


@cache
def _say_once(message: str) -> None:
    print(f"cardzoo: {message}", file=sys.stderr)


def cache_folder() -> Path:
    if chosen := os.environ.get("CARDZOO_CACHE_DIR"):
        return user_path(chosen)
    return user_path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "cardzoo"


class ContentCache(NullCache):  # type: ignore[misc]
    """One file for each function, signature and machine, so that processes can share the folder."""

    def __init__(self, function: FunctionType, options: dict[str, Any]) -> None:
        self._function = function
        self._options = sorted(options.items())

    def unique_name(self, signature: Any, context: Any) -> str | None:
        """None for a kernel that can't be kept, since a change to it might go unnoticed."""
        if (code := fingerprint(self._function)) is None:
            return None
        settings = (config.BOUNDSCHECK, int(config.OPT), config.DEBUGINFO_DEFAULT, self._options)
        parts = (code, signature, context.codegen().magic_tuple(), _VERSIONS, settings)
        return f"{self._function.__name__}_{hashlib.sha256(repr(parts).encode()).hexdigest()[:24]}"

    def _path(self, signature: Any, context: Any) -> Path | None:
        name = self.unique_name(signature, context)
        return None if name is None else cache_folder() / f"{name}.kernel"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        if (path := self._path(sig, target_context)) is None:
            _say_once(
                "kernels that may use a jitclass, a ufunc or an overload of yours compile at every start"
            )
            return None
        try:
            stored = path.read_bytes()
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

    def save_overload(self, sig: Any, cres: Any) -> None:
        holds_addresses = cres.library.has_dynamic_globals or linking.calls_by_address(cres.library)
        if holds_addresses or cres.fndesc.modname not in sys.modules:
            return  # it holds addresses, or needs a module, that only this process has
        if (path := self._path(sig, cres.target_context)) is not None:
            payload = serialize.dumps(cres._reduce())
            with contextlib.suppress(OSError):  # the next start just compiles again
                path.write_bytes(hashlib.sha256(payload).digest() + payload)  # a torn file fails its checksum
