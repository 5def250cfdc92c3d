"""`ppo-v1` as it plays when every deal of a match seems to be the first.

cardzoo eval ppo-v1:greedy=true py:examples/score_hidden.py:ScoreHidden --game schnapsen -o episode=match
"""

from typing import Any

from numpy.typing import NDArray

import cardzoo


class ScoreHidden:
    mode = "greedy"
    wants_history = True

    def __init__(self, game: str, seed: int, **options: Any) -> None:
        self.agent = cardzoo.load_agent("ppo-v1", game, seed=seed, greedy=True, **options)
        self.score = cardzoo.make(game, **options).observation_layout["score"]

    def act(self, observations: NDArray[Any], masks: NDArray[Any], histories: NDArray[Any]) -> Any:
        observations = observations.copy()
        observations[:, self.score] = 0
        return self.agent.act(observations, masks, histories)
