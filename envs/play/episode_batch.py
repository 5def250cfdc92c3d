"""A batch that remembers how each game went, for records and narration."""

from typing import Any

from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.drivers import Indices
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.state_batch import StateBatch


class EpisodeBatch(StateBatch):
    """Far slower than a plain `StateBatch`, since it follows each game in Python."""

    def __init__(
        self, game: Game, options: GameOptions, count: int, seed: int | None, *, history: bool = False
    ) -> None:
        super().__init__(game, options, count, seed, history=history)
        self._episodes: dict[int, Episode] = {}

    def episode(self, row: int) -> Episode:
        return self._episodes[row]

    def deal(self, rows: Indices) -> None:
        shuffles = self.streams[rows].tolist()
        super().deal(rows)
        for row, shuffle in zip(rows.tolist(), shuffles, strict=True):
            self._episodes[row] = Episode(self.game, self.options, self.states[[row]], shuffle)

    def set_position(self, rows: Indices, position: object) -> None:
        super().set_position(rows, position)
        for row in rows.tolist():
            self._episodes[row].lay_out(self.states[row].tobytes())

    def step(self, rows: Indices, actions: Any) -> None:
        super().step(rows, actions)
        for row, action in zip(rows.tolist(), actions, strict=True):
            self._episodes[row].step(int(action))
