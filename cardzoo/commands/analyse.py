"""`cardzoo exploit` and `review`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, AsJson, GameName, GameOptions, Seed
from cardzoo.envs.game import find_game

app = typer.Typer()


@app.command()
def exploit(
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="For the response's config, such as total_steps=2e7."),
    ] = None,
    game: GameName = None,
    option: GameOptions = None,
    method: Annotated[
        str, typer.Option(help="ppo trains a response, search looks ahead, and exact is for small games.")
    ] = "ppo",
    deals: Annotated[int, typer.Option(help="To measure the response on, from each seat.")] = 20_000,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="The response's run folder.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from its last checkpoint.")] = False,
    budget: Annotated[
        int | None, typer.Option(help="The worlds that search samples for a move. By default 256.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="When search stops. By default 9, unless --deals is changed.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find a response to AGENT. What that wins is AGENT's exploitability, or a lower bound on it."""
    from cardzoo.training.interruption import STOPPED_STATUS, Interrupted, exit_on_signals

    resuming = " If the response's run had begun, the same command with --resume goes on."
    stopped = "Stopped." + resuming * (method == "ppo")
    training = {"out": out, "overrides": overrides or (), "resume": resume}
    search = {"budget": budget, "minutes": minutes}
    with exit_on_signals(stopped), redirect_stdout(sys.stderr):
        from cardzoo.evaluation.exploit import exploit_with
        from cardzoo.training.config_files import parse_assignments

        options = parse_assignments(option or ())
        try:
            result = exploit_with(
                agent, game, options, method, training, search, deals=deals, seed=seed, progress=True
            )
        except Interrupted:
            print(stopped)
            raise typer.Exit(STOPPED_STATUS) from None
    print(json.dumps(result.to_dict()) if as_json else result)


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
    from cardzoo.envs.text.records import Record
    from cardzoo.evaluation.review import review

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
