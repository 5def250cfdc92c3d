"""Running commands as a user would, some of them in namespaces of their own."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip")


def run(*command, cwd, **variables):
    """The command's output. A variable given as None is unset."""
    merged = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONHASHSEED": "0"} | variables
    done = subprocess.run(
        [str(each) for each in command],
        cwd=cwd,
        env={name: str(value) for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=1200,
    )
    assert done.returncode == 0, f"{done.args} failed:\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


@cache
def unshare(kind, *trial):
    """What to put before a command to give it a new namespace in which `trial` succeeds, or None."""
    for prefix in (("unshare", kind), ("unshare", "--map-root-user", kind)):
        try:
            if subprocess.run([*prefix, *trial], capture_output=True).returncode == 0:
                return prefix
        except OSError:
            break
    return None
