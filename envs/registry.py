"""The games that can be asked for by name."""

from cardzoo.envs.errors import CardzooError, unknown
from cardzoo.envs.game import Game

_games: dict[str, Game] = {}


def add_game(game: Game) -> None:
    if _games.setdefault(game.id, game) is not game:
        raise CardzooError(f"Another game is already registered as {game.id}.")


def all_games() -> list[Game]:
    return list(_games.values())


def find_game(name: str | Game) -> Game:
    """The game called `schnapsen`, `schnapsen-v0` or `cardzoo/schnapsen-v0`. A bare name means v0."""
    if isinstance(name, Game):
        return name
    spelling = _plain(str(name).strip().removeprefix("cardzoo/"))
    for game in _games.values():
        if _plain(game.id) in (spelling, f"{spelling}_v0"):
            return game
    raise CardzooError(unknown("game", name, [game.short_id for game in _games.values()]))


def _plain(name: str) -> str:
    return name.lower().replace("-", "_").replace(" ", "_")
