"""`cardzoo review`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AsJson
from cardzoo.envs.core.registry import find_game

app = typer.Typer()


@app.command()
def review(
    record: Annotated[Path, typer.Argument(help="A record's JSON file.")],
    seat: Annotated[
        int | None, typer.Option(help="By default the person's or the evaluated agent's, or else 0.")
    ] = None,
    budget: Annotated[int, typer.Option(help="The worlds that each action is played out in.")] = 256,
    seed: Annotated[int, typer.Option(help="Decides the sampled worlds.")] = 0,
    game: Annotated[str | None, typer.Option(help="For a game of your own: py:file.py:GAME.")] = None,
    as_json: AsJson = False,
) -> None:
    """List one seat's clear mistakes in a record, judged by what that seat knew then."""
    from cardzoo.envs.records.record import Record
    from cardzoo.training.evaluation.review import review

    if game is not None:
        find_game(game)
    loaded = Record.load(record)
    result = review(
        loaded, _likely_seat(record, loaded.players) if seat is None else seat, budget=budget, seed=seed
    )
    print(json.dumps(result.to_dict()) if as_json else result)


def _likely_seat(path: Path, players: list[str]) -> int:
    """`eval --record` names the agent's seat in the file's name, and `play` calls the person `human`."""
    for seat, name in enumerate(players):
        if f"-seat-{seat}-" in path.name or name == "human":
            return seat
    return 0
