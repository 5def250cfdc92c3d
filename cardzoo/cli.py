"""The command line. Each command imports what it needs, so that `--help` is quick."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.envs.errors import CardzooError

app = typer.Typer(
    help="Train and measure agents on card games with hidden information.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

AGENT_HELP = (
    "random, rule, a checkpoint or run folder (add :greedy=true for its best moves), or py:module:factory."
)


@app.command("list")
def list_all() -> None:
    """Show the games with their options, the agents and the shipped configs."""
    from cardzoo.catalogue import print_catalogue

    print_catalogue()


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
    from cardzoo.training.config_file import load_config

    load_config(config, overrides or ())  # a mistake is reported before torch takes its time to load
    from cardzoo.training.interruption import Interrupted
    from cardzoo.training.run import train

    try:
        run = train(config, out, overrides=overrides or (), resume=resume, progress=True)
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        raise typer.Exit(130) from None
    for evaluation in run.evaluations.values():
        print(evaluation)


@app.command("eval")
def evaluate(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    opponent: Annotated[str, typer.Argument(help="The same, for all the other seats.")],
    game: Annotated[str | None, typer.Option(help="Not needed with a checkpoint.")] = None,
    option: Annotated[
        list[str] | None, typer.Option("--option", "-o", metavar="KEY=VALUE", help="An option of the game.")
    ] = None,
    deals: Annotated[int, typer.Option(help="Each is played once with AGENT in each seat.")] = 5000,
    seed: Annotated[int, typer.Option(help="Decides the deals and the agents' random choices.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure AGENT against OPPONENT on duplicate deals."""
    from cardzoo.training.config_file import parse_assignments
    from cardzoo.training.evaluation import evaluate_with

    with redirect_stdout(sys.stderr):  # whatever a user's agent prints must not spoil the result
        result = evaluate_with(agent, opponent, game, parse_assignments(option or ()), deals=deals, seed=seed)
    if as_json:
        print(json.dumps(result.to_dict()))
    else:
        options = " ".join(f"{key}={value}" for key, value in result.options.items() if value is not None)
        print(f"{result.game} {options}: {result.deals:,} deals from seed {result.seed}\n{result}")


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="cardzoo")
    except (CardzooError, OSError, MemoryError) as error:
        print(f"cardzoo: {error}", file=sys.stderr)
        sys.exit(1)
