"""`cardzoo ladder`."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, AsJson, GameName, GameOptions, Seed
from cardzoo.envs.base.atomic_writes import replace_file
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.files import user_path

app = typer.Typer()

PICTURE_FORMATS = (".png", ".svg", ".pdf")


@app.command()
def ladder(
    agents: Annotated[list[str], typer.Argument(metavar="[NAME=]AGENT...", help=AGENT_HELP)],
    game: GameName = None,
    option: GameOptions = None,
    deals: Annotated[int, typer.Option(help="Every pair plays the same ones, from each seat.")] = 2000,
    seed: Seed = 0,
    checkpoints: Annotated[
        bool, typer.Option("--checkpoints", help="Enter every checkpoint of each run folder.")
    ] = False,
    jobs: Annotated[int, typer.Option(help="Processes that play pairs side by side.")] = 1,
    on_fault: Annotated[
        str,
        typer.Option(
            metavar="stop|forfeit",
            help="With forfeit, a fault loses the game. Users' agents get processes, but no sandbox.",
        ),
    ] = "stop",
    move_timeout: Annotated[
        float | None,
        typer.Option(
            help="Seconds that a user's agent has for a move. By default no limit, or 10 with forfeit."
        ),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="Save a picture here: .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play a round robin, and rate the agents. Runs that differ only in their seed are also pooled."""
    plot = None if plot is None else _checked_plot_path(plot)
    from rich.console import Console
    from rich.progress import track

    from cardzoo.training.config.loading import parse_assignments
    from cardzoo.training.evaluation.ladder.pairings import FaultRules
    from cardzoo.training.evaluation.ladder.picture import draw_ladder
    from cardzoo.training.evaluation.ladder.round_robin import ladder_with

    console = Console(stderr=True)
    watch = partial(track, description="Playing", console=console, disable=not console.is_terminal)
    options, rules = parse_assignments(option or ()), FaultRules.checked(on_fault, move_timeout)
    with redirect_stdout(sys.stderr):  # whatever a user's agent prints must not spoil the result
        result = ladder_with(
            agents,
            game,
            options,
            deals=deals,
            seed=seed,
            checkpoints=checkpoints,
            jobs=jobs,
            rules=rules,
            watch=watch,
        )
    spelt = " ".join(f"{key}={value}" for key, value in result.options.items() if value is not None)
    heading = f"{result.game} {spelt}: {result.deals:,} deals from seed {result.seed}"
    print(json.dumps(result.to_dict()) if as_json else f"{heading}\n{result}", flush=True)
    if plot is not None:  # last, so that a folder that can't be written loses no result
        plot.parent.mkdir(parents=True, exist_ok=True)
        replace_file(plot, draw_ladder(result, plot.suffix.lower().removeprefix(".")))


def _checked_plot_path(typed: Path) -> Path:
    path = user_path(typed)
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise CardzooError(f"The name of a plot ends in one of {', '.join(PICTURE_FORMATS)}: not {path}.")
    if path.is_dir():
        raise CardzooError(f"{path} is a folder: give the plot a file's name.")
    if path.exists():  # before the games, while there is time to stop
        print(f"cardzoo: {path} already exists, and the new picture will replace it.", file=sys.stderr)
    return path
