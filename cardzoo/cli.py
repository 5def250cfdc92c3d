"""The command line."""

import sys

import typer

from cardzoo.commands import (
    evaluation,
    exploiting,
    exporting,
    measuring,
    playing,
    reviewing,
    sweeping,
    training,
)
from cardzoo.envs.base.errors import CardzooError

app = typer.Typer(
    help="Train, measure and play agents on card games with hidden information.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for commands in (training, sweeping, evaluation, measuring, exploiting, exporting, playing, reviewing):
    app.registered_commands += commands.app.registered_commands


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="cardzoo")
    except (CardzooError, OSError, MemoryError) as error:
        print(f"cardzoo: {error}", file=sys.stderr)
        sys.exit(1)
