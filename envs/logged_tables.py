"""Tables that remember how each game went, for records and narration."""

from typing import Any

from cardzoo.envs.drivers import Indices
from cardzoo.envs.episode import Episode
from cardzoo.envs.game import Game, GameOptions
from cardzoo.envs.tables import Tables


class LoggedTables(Tables):
    """Far slower than plain `Tables`, since it follows each game in Python."""

    def __init__(self, game: Game, options: GameOptions, count: int, seed: int | None) -> None:
        super().__init__(game, options, count, seed)
        self._episodes: dict[int, Episode] = {}

    def episode(self, table: int) -> Episode:
        return self._episodes[table]

    def deal(self, tables: Indices) -> None:
        shuffles = self.streams[tables].tolist()
        super().deal(tables)
        for table, shuffle in zip(tables.tolist(), shuffles, strict=True):
            self._episodes[table] = Episode(self.game, self.options, self.states[[table]], shuffle)

    def set_position(self, tables: Indices, position: object) -> None:
        super().set_position(tables, position)
        for table in tables.tolist():
            self._episodes[table].lay_out(self.states[table].tobytes())

    def step(self, tables: Indices, actions: Any) -> None:
        super().step(tables, actions)
        for table, action in zip(tables.tolist(), actions, strict=True):
            self._episodes[table].step(int(action))
