"""`cardzoo list` and `cardzoo train`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command("list")
def list_all() -> None:
    """Show the games with their options, the agents and the shipped configs."""
    from cardzoo.commands.listing import print_listing

    print_listing()


@app.command()
def train(
    config: Annotated[str, typer.Argument(help="A YAML file, a shipped config's name, or a run folder.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as ppo.learning_rate=1e-3.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default a new one in runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")] = False,
) -> None:
    """Train PPO, and then measure the policy."""
    from cardzoo.training.runs.interruption import STOPPED_STATUS, Interrupted, exit_on_signals

    with exit_on_signals("Stopped. If the run had begun, --resume goes on from its last checkpoint."):
        from cardzoo.training.config.loading import load_config

        load_config(config, overrides or ())  # a mistake is reported before torch takes its time to load
        from cardzoo.training.runs.run import train

        try:
            run = train(config, out, overrides=overrides or (), resume=resume, progress=True)
        except Interrupted as stop:
            print(stop, file=sys.stderr)
            raise typer.Exit(STOPPED_STATUS) from None
    for evaluation in run.evaluations.values():
        print(evaluation)
