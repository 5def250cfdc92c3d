"""Refusing work that can't fit in memory. The system would grant it, and kill the process later."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from cardzoo.envs.errors import CardzooError

_ALWAYS_FITS = 2**26


def require_memory(needed: int, what: str) -> None:
    """`what` opens the message, and should name the setting to lower."""
    if needed > _ALWAYS_FITS and needed > (limit := memory_limit()):
        raise CardzooError(
            f"{what} would allocate about {needed / 1e9:,.1f} GB, "
            f"and there are only {limit / 1e9:,.1f} GB of memory."
        )


def memory_limit() -> int:
    """The machine's bytes of memory, or less if a container, a job scheduler or `ulimit -v` says so."""
    limits = [psutil.virtual_memory().total, *cgroup_limits(Path("/"))]  # psutil doesn't see containers
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)


def cgroup_limits(root: Path) -> Iterator[int]:
    """Those of this process's control group and its ancestors, in version 1 or 2."""
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for line in memberships:
        _, controller, group = line.split(":", 2)
        if file := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller):
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with contextlib.suppress(OSError, ValueError):  # not mounted here, or "max"
                    yield int((root / "sys/fs/cgroup" / controller / folder / file).read_text())
