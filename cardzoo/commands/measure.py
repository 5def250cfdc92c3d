"""`cardzoo eval`, `ladder` and `sweep`."""

import json
import os
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, AsJson, GameName, GameOptions, Seed, as_keywords
from cardzoo.commands.stopping import report, stoppable
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import create_file, user_path

PICTURE_FORMATS = (".png", ".svg", ".pdf")
Precision = Annotated[
    float | None, typer.Option(help="Play until each interval reaches no further than this from its mean.")
]
Records = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A folder for a record of each game. The same command goes on from it."),
]

app = typer.Typer()


@app.command("eval")
def evaluate(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(help="The same, for all the other seats.")],
    game: GameName = None,
    option: GameOptions = None,
    deals: Annotated[
        int | None, typer.Option(help="Each is played once with AGENT in each seat. By default 5,000.")
    ] = None,
    precision: Precision = None,
    seed: Seed = 0,
    on_fault: Annotated[
        str, typer.Option(metavar="stop|forfeit", help="With forfeit, an illegal move loses its game.")
    ] = "stop",
    record: Records = None,
    as_json: AsJson = False,
) -> None:
    """Measure AGENT against OPPONENT on duplicate deals."""
    from cardzoo.evaluation.evaluate import evaluate

    report(partial(evaluate, **as_keywords(context)), as_json, heading=True)
    if record and not as_json:
        print(f"The records are in {record}: open one with cardzoo replay.")


@app.command()
def ladder(
    context: typer.Context,
    agents: Annotated[list[str], typer.Argument(metavar="[NAME=]AGENT...", help=AGENT_HELP)],
    game: GameName = None,
    option: GameOptions = None,
    deals: Annotated[
        int | None, typer.Option(help="Every pair plays the same ones, from each seat. By default 2,000.")
    ] = None,
    precision: Precision = None,
    seed: Annotated[
        int | None, typer.Option(help="Decides the deals. By default 0, or a fresh one with forfeit.")
    ] = None,
    checkpoints: Annotated[
        bool, typer.Option("--checkpoints", help="Enter every checkpoint of each run folder.")
    ] = False,
    jobs: Annotated[int, typer.Option(help="Processes that play pairs side by side.")] = 1,
    on_fault: Annotated[
        str,
        typer.Option(
            metavar="stop|forfeit",
            help="With forfeit, a fault loses its game. Users' agents get processes, but no sandbox.",
        ),
    ] = "stop",
    move_timeout: Annotated[
        float | None,
        typer.Option(
            help="Seconds that a user's agent has for a move. By default no limit, or 10 with forfeit."
        ),
    ] = None,
    plot: Annotated[Path | None, typer.Option(help="A new file for a picture: .png, .svg or .pdf.")] = None,
    record: Records = None,
    as_json: AsJson = False,
) -> None:
    """Play a round robin, and rate the agents. Runs that differ only in their seed are also pooled."""
    plot = None if plot is None else _checked_plot_path(plot)
    from cardzoo.evaluation.ladder import ladder
    from cardzoo.evaluation.ladder_results import draw_ladder

    result = report(partial(ladder, **as_keywords(context, "plot"), progress=True), as_json, heading=True)
    if plot is not None:  # last, so that a folder that can't be written loses no result
        plot.parent.mkdir(parents=True, exist_ok=True)
        create_file(plot, draw_ladder(result, plot.suffix.lower().removeprefix(".")))


def _checked_plot_path(typed: Path) -> Path:
    path = user_path(typed)
    if path.suffix.lower() not in PICTURE_FORMATS:
        raise CardzooError(f"The name of a plot ends in one of {', '.join(PICTURE_FORMATS)}: not {path}.")
    if os.path.lexists(path):
        raise CardzooError(f"{path} exists already, and a plot never replaces a file.")
    return path


@app.command()
def sweep(
    context: typer.Context,
    config: Annotated[str, typer.Argument(help="A YAML file, or a shipped config's name.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="For all runs, such as total_steps=1e6."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=[A,B]", help="A key and its values. Give it once for each key."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs of each combination.")] = 3,
    jobs: Annotated[int, typer.Option(help="Runs that train at once.")] = 1,
    out: Annotated[Path | None, typer.Option(help="The sweep's folder. By default one in runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the runs in that folder.")] = False,
    as_json: AsJson = False,
) -> None:
    """Train every combination of some settings for several seeds, and compare them."""
    # Whatever a user's network or agent prints must not spoil the result.
    with stoppable("Stopped. If the sweep had begun, --resume goes on with it."), redirect_stdout(sys.stderr):
        from cardzoo.training.sweep import CSV_FILE, PLOT_FILE, sweep

        result = sweep(**as_keywords(context), progress=True)
    print(json.dumps(result.to_dict()) if as_json else result, flush=True)
    print(f"Wrote {result.path / CSV_FILE} and {result.path / PLOT_FILE}.", file=sys.stderr)
    if result.failures:
        raise typer.Exit(1)
