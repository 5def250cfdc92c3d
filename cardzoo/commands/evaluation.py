"""`cardzoo eval`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, AsJson, GameName, GameOptions, Seed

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
    from cardzoo.training.config.loading import parse_assignments
    from cardzoo.training.evaluation.head_to_head import evaluate_with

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
