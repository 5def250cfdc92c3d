"""`cardzoo sweep`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AsJson

app = typer.Typer()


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
    from cardzoo.training.runs.interruption import STOPPED_STATUS, Interrupted, exit_on_signals

    # Whatever a user's network or agent prints must not spoil the result.
    with (
        exit_on_signals("Stopped. If the sweep had begun, --resume goes on with it."),
        redirect_stdout(sys.stderr),
    ):
        from cardzoo.training.sweep.plan import plan_sweep

        vary, overrides = vary or [], overrides or []
        plan_sweep(
            config, vary, seeds, out, overrides
        )  # a mistake is reported before torch takes its time to load
        from cardzoo.training.sweep.run import CSV_FILE, PLOT_FILE, sweep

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
