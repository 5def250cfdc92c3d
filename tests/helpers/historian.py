"""An agent of a user's own that needs the order of play."""

import numpy as np

HISTORIAN = "py:historian:Historian"


class Historian:
    wants_history = True

    def __init__(self, game, seed, **options):
        pass

    def act(self, observations, masks, history):
        assert history.shape[::2] == (len(masks), 3) and history[:, 0].any(axis=1).all()
        return masks.argmax(1)

    def probabilities(self, observations, masks, history):
        return np.eye(masks.shape[1])[self.act(observations, masks, history)]
