"""`cardzoo eval`, `ladder` and `sweep`."""

import json
import sys
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, AsJson, GameName, GameOptions, Seed
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import replace_file, user_path

app = typer.Typer()


@app.command("eval")
def evaluate(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(help="The same, for all the other seats.")],
    game: GameName = None,
    option: GameOptions = None,
    deals: Annotated[int, typer.Option(help="Each is played once with AGENT in each seat.")] = 5000,
    seed: Seed = 0,
    as_json: AsJson = False,
    record: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder for a record of each game.")
    ] = None,
) -> None:
    """Measure AGENT against OPPONENT on duplicate deals."""
    from cardzoo.evaluation.evaluate import evaluate_with
    from cardzoo.training.config_files import parse_assignments

    options = parse_assignments(option or ())
    with redirect_stdout(sys.stderr):  # whatever a user's agent prints must not spoil the result
        result = evaluate_with(agent, opponent, game, options, deals=deals, seed=seed, record=record)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        chosen = " ".join(f"{key}={value}" for key, value in result.options.items() if value is not None)
        print(f"{result.game} {chosen}: {result.deals:,} deals from seed {result.seed}\n{result}")
        if record:
            print(f"The records are in {record}: open one with cardzoo replay.")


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

    from cardzoo.evaluation.ladder import FaultRules, ladder_with
    from cardzoo.evaluation.ladder_results import draw_ladder
    from cardzoo.training.config_files import parse_assignments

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


@app.command()
def sweep(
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
    from cardzoo.training.interruption import STOPPED_STATUS, Interrupted, exit_on_signals

    # Whatever a user's network or agent prints must not spoil the result.
    with (
        exit_on_signals("Stopped. If the sweep had begun, --resume goes on with it."),
        redirect_stdout(sys.stderr),
    ):
        from cardzoo.training.sweep_plan import plan_sweep

        vary, overrides = vary or [], overrides or []
        plan_sweep(
            config, vary, seeds, out, overrides
        )  # a mistake is reported before torch takes its time to load
        from cardzoo.training.sweep import CSV_FILE, PLOT_FILE, sweep

        try:
            result = sweep(
                config,
                vary,
                seeds=seeds,
                out=out,
                overrides=overrides,
                jobs=jobs,
                resume=resume,
                progress=True,
            )
        except Interrupted as stop:
            print(stop, file=sys.stderr)
            raise typer.Exit(STOPPED_STATUS) from None
    print(json.dumps(result.to_dict()) if as_json else result, flush=True)
    print(f"Wrote {result.path / CSV_FILE} and {result.path / PLOT_FILE}.", file=sys.stderr)
    if result.failures:
        raise typer.Exit(1)
