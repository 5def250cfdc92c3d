"""Running a command's long work, which Ctrl-C may stop."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TypeVar

import typer

from cardzoo.training.interruption import (
    STOPPED_STATUS,
    Interrupted,
    exit_on_signals,
    killed_if_deaf,
    signals_as_ctrl_c,
)

Result = TypeVar("Result")


def report(measure: Callable[[], Result], as_json: bool, *, heading: bool = False) -> Result:
    """Print a measurement's result. If it is stopped, print the result so far and end the command."""

    def show(result: Any) -> None:
        if heading and not as_json:
            options = " ".join(f"{key}={value}" for key, value in result.options.items() if value is not None)
            print(f"{result.game} {options}: {result.deals:,} deals from seed {result.seed}")
        print(json.dumps(result.to_dict()) if as_json else result, flush=True)

    try:
        # Whatever a user's agent prints must not spoil the result.
        with signals_as_ctrl_c(), killed_if_deaf(), redirect_stdout(sys.stderr):
            result = measure()
    except KeyboardInterrupt as stop:
        so_far = getattr(stop, "result", None)
        news = "There is no result yet." if so_far is None else "This is the result so far."
        print(f"{str(stop) or 'Stopped.'} {news}", file=sys.stderr)
        if so_far is not None:
            show(so_far)
        raise typer.Exit(STOPPED_STATUS) from None
    show(result)
    return result


@contextmanager
def stoppable(message: str) -> Iterator[None]:
    """For training, which says itself how to go on once it has begun. Until then, `message` does."""
    with exit_on_signals(message):
        try:
            yield
        except Interrupted as stop:
            print(stop, file=sys.stderr)
            raise typer.Exit(STOPPED_STATUS) from None
