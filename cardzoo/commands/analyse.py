"""`cardzoo exploit`, `review` and `rate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, AsJson, GameName, GameOptions, OwnGame, Seed, as_keywords
from cardzoo.commands.stopping import report
from cardzoo.envs.game import find_game

app = typer.Typer()


@app.command()
def exploit(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="For the response's config, such as total_steps=2e7."),
    ] = None,
    game: GameName = None,
    option: GameOptions = None,
    method: Annotated[
        str | None,
        typer.Option(
            help="exact, search or ppo. By default exact where that is quick, and otherwise search."
        ),
    ] = None,
    deals: Annotated[
        int | None, typer.Option(help="To measure the response on, from each seat. By default 20,000.")
    ] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The response's run folder.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from its last checkpoint.")] = False,
    budget: Annotated[
        int | None, typer.Option(help="The worlds that search samples for a move. By default 256.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="When search stops. By default 9, unless --deals is given.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a response to AGENT. What that wins is AGENT's exploitability, or a lower bound on it."""
    from cardzoo.evaluation.exploit import exploit

    report(partial(exploit, **as_keywords(context), progress=True), as_json)


@app.command()
def review(
    record: Annotated[Path, typer.Argument(help="A record's JSON file.")],
    seat: Annotated[
        int | None, typer.Option(help="By default the person's or the evaluated agent's, or else 0.")
    ] = None,
    budget: Annotated[int, typer.Option(help="The worlds that each action is played out in, at most.")] = 256,
    seed: Annotated[int, typer.Option(help="Decides the sampled worlds.")] = 0,
    game: OwnGame = None,
    as_json: AsJson = False,
) -> None:
    """List one seat's clear mistakes in a record, judged by what that seat knew then."""
    from cardzoo.envs.text.records import Record
    from cardzoo.evaluation.review import likely_seat, review

    if game is not None:
        find_game(game)
    loaded = Record.load(record)
    seat = likely_seat(loaded, record) or 0 if seat is None else seat
    report(partial(review, loaded, seat, budget=budget, seed=seed), as_json)


@app.command()
def rate(
    context: typer.Context,
    records: Annotated[list[Path], typer.Argument(help="Records' JSON files, or folders of them.")],
    opponent: Annotated[str, typer.Option(help="The agent in all the other seats, such as ppo-v2.")],
    player: Annotated[
        str | None,
        typer.Option(help="Its name in the records. By default the person or the evaluated agent."),
    ] = None,
    budget: Annotated[int, typer.Option(help="The worlds that each move is played out in.")] = 128,
    seed: Annotated[int, typer.Option(help="Decides the sampled worlds.")] = 0,
    game: OwnGame = None,
    as_json: AsJson = False,
) -> None:
    """Give a player's mean payoff in recorded games against a known agent, with most luck taken out."""
    from cardzoo.evaluation.rate import rate

    if game is not None:
        find_game(game)
    report(partial(rate, **as_keywords(context, "game"), progress=True), as_json)
