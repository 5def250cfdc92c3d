"""`cardzoo.to_openspiel`. OpenSpiel itself loads only when this is called."""

from typing import TYPE_CHECKING, Any

from cardzoo.envs.game import Game, find_game
from cardzoo.envs.options import AnyOptions, takes_options

if TYPE_CHECKING:
    from cardzoo.envs.openspiel_game import SpielGame


@takes_options
def to_openspiel(game: str | Game, *, options: AnyOptions = None, **keywords: Any) -> "SpielGame":
    """A `pyspiel.Game` for single deals of `game`, with the same numbers for seats and actions.

    Chance deals the cards one by one, and then the game's own rules take over.
    """
    from cardzoo.envs.openspiel_game import spiel_game

    game = find_game(game)
    return spiel_game(game, game.parse_options(options))
