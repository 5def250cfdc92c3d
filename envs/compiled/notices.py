"""Telling the user, once, why a start is slow."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numba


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
