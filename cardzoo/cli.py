"""The command line."""

import gc
import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from cardzoo.commands import analyse, measure, play, train
from cardzoo.envs import user_code
from cardzoo.envs.errors import CardzooError


def _without_silent_exit(command: Callable[..., None]) -> Callable[..., None]:
    """Our commands end with `typer.Exit`. A user's network or game that exits must not look like success."""

    @wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except SystemExit as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            raise CardzooError(f"{frame.filename}:{frame.lineno} called sys.exit({error.code!r}).") from error

    return guarded


app = typer.Typer(
    help="Train, measure and play agents on card games with hidden information.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (train, measure, analyse, play):
    for command in commands.app.registered_commands:
        assert command.callback is not None
        command.callback = _without_silent_exit(command.callback)
        app.registered_commands.append(command)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="cardzoo")
    except (CardzooError, OSError, MemoryError) as error:
        print(f"cardzoo: {error}", file=sys.stderr)
        sys.exit(1)
    finally:
        # Python's last collections, through all of Numba and torch, are a quarter of a short command's time.
        if arguments is None and not user_code.loaded:  # a user's objects may need them, to close their files
            gc.freeze()
