"""The arguments that several commands share."""

from typing import Annotated, Any

import typer

AGENT_HELP = (
    "random, rule, search, search-v1, search-v2, ppo, ppo-v1, ppo-v2, a checkpoint or run folder, "
    "or py:module:factory. Settings follow a colon, as in ppo:greedy=true."
)

GameName = Annotated[str | None, typer.Option("--game", help="Not needed with a checkpoint.")]
GameOptions = Annotated[
    list[str] | None, typer.Option("--option", "-o", metavar="KEY=VALUE", help="An option of the game.")
]
Seed = Annotated[int, typer.Option(help="Decides the deals and the agents' random choices.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
OwnGame = Annotated[str | None, typer.Option(help="For a game of your own: py:file.py:GAME.")]


def as_keywords(context: typer.Context, *left_out: str) -> dict[str, Any]:
    """A command's arguments for the function behind it, which has the same names and defaults."""
    from cardzoo.training.config_files import parse_assignments

    given = {name: value for name, value in context.params.items() if value is not None}
    if "option" in context.params:
        given["options"] = parse_assignments(given.pop("option", ()))
    return {name: value for name, value in given.items() if name not in ("as_json", *left_out)}
