"""The games that can be asked for by name."""

import contextlib
import copyreg
from typing import Any

from cardzoo.envs.base.errors import CardzooError, brief, unknown
from cardzoo.envs.base.imports import PREFIX, Home, home_of, load_user_object
from cardzoo.envs.core.game import Game

_games: dict[str, Game] = {}
_homes: dict[str, Home | None] = {}
_originals: dict[Game, Game] = {}
"""A file that is imported under a second name makes its game again. The first stands in for that one."""


def add_game(game: Game) -> None:
    if not isinstance(game, Game):
        raise CardzooError(f"Expected a Game, not {brief(game)}.")
    known = _games.get(game.id)
    if known is game or game in _originals:
        return
    home, known_home = home_of(game, game.options.__module__), _homes.get(game.id)
    if known is None or (home and home == known_home):  # or its module, or a notebook's cell, ran again
        _games[game.id], _homes[game.id] = game, home
    elif home and known_home and home.file and (home.file, home.name) == (known_home.file, known_home.name):
        _originals[game] = known
    else:
        raise CardzooError(
            f"Another game is already registered as {game.id}. Change the name or the version."
        )


def all_games() -> list[Game]:
    return list(_games.values())


def find_game(name: str | Game) -> Game:
    """The game called `schnapsen`, `schnapsen-v0` or `cardzoo/schnapsen-v0`. A bare name means v0.

    `py:file.py:GAME` and `py:module:GAME` run a user's code: for a checkpoint's game, use `game_by_id`.
    """
    if isinstance(name, Game):
        return _originals.get(name, name)
    text = name.strip() if isinstance(name, str) else brief(name)
    if text.startswith(PREFIX):
        return _load(text)
    spelling = _plain(text).removeprefix("cardzoo/")
    for game in _games.values():
        if _plain(game.id) in (spelling, f"{spelling}_v0"):
            return game
    message = unknown("game", name, [game.short_id for game in _games.values()])
    raise CardzooError(
        message + (f" A game of your own is {PREFIX}file.py:GAME." if ".py" in spelling else "")
    )


def game_by_id(game_id: str) -> Game:
    """The registered game that a file names. This never imports anything."""
    if game_id not in _games:
        if versions := [game.id for game in _games.values() if game.name == game_id.rpartition("-v")[0]]:
            raise CardzooError(
                f"The file is for {brief(game_id)}, an env version that this cardzoo does not have. "
                f"It has {', '.join(versions)}."
            )
        raise CardzooError(
            f"The game {brief(game_id)} is not registered, and a saved file may not name code to run. "
            f"If it is your own game, name its code with --game {PREFIX}file.py:GAME, or game= in Python."
        )
    return _games[game_id]


def _pickled(game: Game) -> tuple[Any, ...]:
    """A game is pickled as the way to find it again."""
    if _games.get(game.id) is find_game(game):
        home = _homes[game.id]
        return _unpickle, (game.id, home and home.reference)
    if home := home_of(game, game.options.__module__):
        return load_user_object, (home.reference,)
    raise CardzooError(f"To pickle {game.id}, register it or keep it in a global variable of a module.")


copyreg.pickle(Game, _pickled)


def _unpickle(game_id: str, reference: str | None) -> Game:
    # Load it even if it is registered: the rest of the pickle may need that module's classes.
    with contextlib.suppress(CardzooError) if game_id in _games else contextlib.nullcontext():
        if reference is not None:
            _load(reference)
    return game_by_id(game_id)


def _load(reference: str) -> Game:
    game = load_user_object(reference)
    if not isinstance(game, Game):
        raise CardzooError(f"{reference} should be a Game, not {brief(game)}.")
    add_game(game)
    return find_game(game)


def _plain(name: str) -> str:
    return name.lower().replace("-", "_").replace(" ", "_")
