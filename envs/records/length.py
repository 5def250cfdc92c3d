"""Refusing to record games that would be far too long, before they are played."""

import random

from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.core.cards import members
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.records.record_file import MAX_MOVES

_MARGIN = 3
"""A strong player wins a match sooner than random play ends one."""


def require_recordable(game: Game, options: GameOptions) -> None:
    """Judges by one episode of random play."""
    episode, rng = Episode.dealt(game, options, 0), random.Random(0)
    while episode.legal:
        if len(episode.actions) > _MARGIN * MAX_MOVES:
            chosen = ", ".join(f"{key}={value}" for key, value in options.non_default_options().items())
            raise CardzooError(
                f"A record holds up to {MAX_MOVES:,} moves, and a game of {game.short_id} takes far more"
                f"{chosen and f' with {chosen}'}. Choose shorter games, or don't record them."
            )
        episode.step(rng.choice(members(episode.legal)))
