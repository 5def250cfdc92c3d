"""The arguments that several commands share."""

from typing import Annotated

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
