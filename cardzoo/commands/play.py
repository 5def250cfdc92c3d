"""`cardzoo play`, `watch`, `replay` and `serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, GameOptions, OwnGame
from cardzoo.envs import options as game_options
from cardzoo.envs.errors import CardzooError, whole_number
from cardzoo.envs.files import create_file, user_path
from cardzoo.envs.game import Game, all_games, find_game

app = typer.Typer()

GameName = Annotated[str | None, typer.Option("--game", help="By default a checkpoint's game, or schnapsen.")]
Seed = Annotated[
    int | None, typer.Option(help="Decides the deals and the agents' choices. By default a new one.")
]
RecordPath = Annotated[Path | None, typer.Option(metavar="FILE", help="A new file for the game's record.")]
Viewer = Annotated[int | None, typer.Option(help="Show only what this seat sees, not all cards.")]
Delay = Annotated[
    float | None, typer.Option(help="Seconds before an agent's move. By default 1, and 0 if output is piped.")
]


@app.command()
def play(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help=f"One for all other seats, or one each. By default rule. {AGENT_HELP}"),
    ] = None,
    game: GameName = None,
    option: GameOptions = None,
    seat: Annotated[int, typer.Option(help="Yours, counted from 0 in playing order.")] = 0,
    name: Annotated[str, typer.Option(help="Yours, for the record. By default human.")] = "",
    seed: Seed = None,
    delay: Delay = None,
    record: RecordPath = None,
) -> None:
    """Play against AGENTS in the terminal. Schnapsen is a match to 7, unless an option says otherwise."""
    from cardzoo import terminal

    agents, delay = agents or ["rule"], _seconds(delay)
    found, options = _game_and_options(agents, game, option, seat, long_game=True)
    table = terminal.seat_players(found, options, agents, seat, name, seed)
    terminal.play(table, seat, delay=delay, record=record and user_path(record))


@app.command()
def watch(
    agents: Annotated[
        list[str] | None,
        typer.Argument(help=f"By seat; the last fills the rest. By default rule. {AGENT_HELP}"),
    ] = None,
    game: GameName = None,
    option: GameOptions = None,
    seat: Viewer = None,
    seed: Seed = None,
    delay: Delay = None,
    record: RecordPath = None,
) -> None:
    """Watch AGENTS play each other in the terminal."""
    from cardzoo import terminal

    agents, delay = agents or ["rule"], _seconds(delay)
    found, options = _game_and_options(agents, game, option, seat, long_game=False)
    table = terminal.seat_players(found, options, agents, None, "", seed)
    terminal.play(table, seat, delay=delay, record=record and user_path(record))


@app.command()
def replay(
    record: Annotated[Path, typer.Argument(help="A record's JSON file.")],
    seat: Viewer = None,
    gif: Annotated[Path | None, typer.Option(metavar="FILE.gif", help="A new file for an animation.")] = None,
    delay: Annotated[float, typer.Option(help="Seconds in the GIF for each thing that happens.")] = 1.0,
    game: OwnGame = None,
) -> None:
    """Step through a record with its narration, or save it as a GIF."""
    from cardzoo.envs.files import require_new_file
    from cardzoo.envs.text.narration import Voice
    from cardzoo.envs.text.records import Record
    from cardzoo.table_agents import distinct_names
    from cardzoo.terminal import step_through

    if gif is not None and gif.suffix.lower() != ".gif":
        raise CardzooError(f"--gif takes a file whose name ends in .gif, not {gif}.")
    expected = game and find_game(game).id
    loaded = Record.load(record)
    if expected and expected != loaded.game:
        raise CardzooError(f"{record} is a record of {loaded.game}, not of {expected}.")
    if seat is not None:
        whole_number("--seat", seat, 0, len(loaded.players) - 1)
    voice = Voice(distinct_names(loaded.players), seat)
    if gif is None:
        step_through(loaded.timeline, voice)
    else:
        from cardzoo.envs.text.pictures import animation

        require_new_file(gif := user_path(gif))
        create_file(gif, animation(loaded.timeline, voice, _seconds(delay)))
        print(f"Saved {gif}.")


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8066,
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines join.")] = "127.0.0.1",
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=]AGENT", help="Offer this agent beside the built-in ones. Repeat for more."
        ),
    ] = None,
    game: Annotated[list[str] | None, typer.Option(help="Offer only this game. Repeat for more.")] = None,
    seed: Annotated[
        int | None,
        typer.Option(help="The first table's, counting up for later ones. Whoever knows it knows the cards."),
    ] = None,
) -> None:
    """Open a card table in the browser."""
    try:
        from cardzoo.web.server import run_server
    except ModuleNotFoundError as error:
        if error.name not in ("fastapi", "starlette", "uvicorn"):
            raise
        raise CardzooError('The card table needs its extra. In the clone: pip install ".[table]"') from None

    run_server(host, port, [find_game(each) for each in game] if game else all_games(), agent or [], seed)


def _game_and_options(
    agents: list[str], name: str | None, assignments: list[str] | None, seat: int | None, *, long_game: bool
) -> tuple[Game, game_options.GameOptions]:
    """A checkpoint among `agents` brings its own, as in `eval`. Other options begin as in the browser."""
    from cardzoo.baselines.loading import game_and_options, trained_for
    from cardzoo.training.config_files import parse_assignments

    checkpoints = [agent for agent in agents if trained_for(agent)]
    game, _ = game_and_options(checkpoints[:1], name or (None if checkpoints else "schnapsen"), None)
    narrator = game.load_engine().narrator
    usual = {**narrator.first_game, **(narrator.long_game if long_game else {})}
    for checkpoint in checkpoints:
        for brought in game_and_options([checkpoint], game, None)[1].non_default_options():
            usual.pop(brought, None)
    _, parsed = game_and_options(checkpoints, game, usual | parse_assignments(assignments or ()))
    if seat is not None:
        whole_number("--seat", seat, 0, parsed.seats - 1)
    return game, parsed


def _seconds(delay: float | None) -> float:
    if delay is None:
        return float(sys.stdout.isatty())
    if not 0 <= delay <= 60:  # NaN fails too
        raise CardzooError(f"--delay must be from 0 to 60 seconds, not {delay}.")
    return delay
