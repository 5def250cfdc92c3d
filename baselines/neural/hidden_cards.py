"""Where the cards that a seat can't see really are: what `network.predict_cards` learns.

Place 0 is face down, outside every hand. Place k is the hand of the k-th seat after the observer.
"""

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.arrays import NONE, Features, Flags, StateArray
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import has
from cardzoo.envs.kernels.cpu import each_row
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.states import StateBatch

HANDS, UNSEEN = "hands", "unseen"
Places = NDArray[np.int8]
"""[N, C]: each card's place, or NONE if it is not unseen."""


def prediction_shape(game: Game) -> tuple[int, int]:
    """The numbers of places and cards, whatever the options. Refuses a game that can't give the labels."""
    engine = game.load_engine()
    cards, needs = len(engine.card_names), f"network.predict_cards needs {game.id} to have"
    if not any(group.name == UNSEEN and group.size == cards for group in game.observation.groups):
        raise CardzooError(f"{needs} an observation group {UNSEEN!r}, with a feature for each card.")
    if HANDS not in engine.hidden_card_sets or engine.dtype[HANDS].ndim != 1:
        raise CardzooError(f"{needs} {HANDS!r} among its hidden_card_sets, with a bit set for each seat.")
    return engine.dtype[HANDS].shape[0], cards


def unseen_cards(game: Game, observations: Features) -> Flags:
    """[N, C]."""
    unseen: Flags = observations[:, game.observation.slices[UNSEEN]] != 0
    return unseen


def true_places(games: StateBatch, observations: Features) -> Places:
    """For the seats on turn, whose `observations` these are."""
    unseen = observations[:, games.game.observation.slices[UNSEEN]]
    places: Places = games.device.empty(unseen.shape, np.int8)
    games.device.launch(_find_places, len(places), games.states, games.options.seats, unseen, places)
    return places


@kernel
def _find_places(states: StateArray, seats: int, unseen: Features, places: Places) -> None:
    for row in each_row(0, len(places)):
        state = states[row]
        for card in range(places.shape[1]):
            places[row, card] = 0 if unseen[row, card] else NONE
        for side in range(1, seats):
            hand = state.hands[(state.player + side) % seats]
            for card in range(places.shape[1]):
                places[row, card] += side * ((unseen[row, card] != 0) & has(hand, card))
