"""The folder that `eval --record` fills."""

import os

from cardzoo.envs.base.errors import CardzooError, brief
from cardzoo.envs.base.files import user_path
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.records.record import Record

MAX_GAMES = 100_000


class RecordFolder:
    """A file for each game, such as `deal-0042-seat-1-lost.json`. The seat and result are the agent's."""

    def __init__(
        self, path: str | os.PathLike[str], agent: str, opponent: str, deals: int, seats: int
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise CardzooError(f"record names a folder, by a string or a path, not {brief(path)}.")
        if deals * seats > MAX_GAMES:
            raise CardzooError(
                f"Up to {MAX_GAMES:,} games can be recorded, not {deals * seats:,}: use fewer deals."
            )
        self.path, self.agent, self.opponent = user_path(path), agent, opponent
        if self.path.exists() and not (self.path.is_dir() and not any(self.path.iterdir())):
            raise CardzooError(f"Records need a new or empty folder, and {self.path} is neither.")
        self.path.mkdir(parents=True, exist_ok=True)
        self._digits = max(4, len(str(deals - 1)))

    def add(self, deal: int, seat: int, episode: Episode) -> None:
        players = [self.agent if each == seat else self.opponent for each in range(episode.options.seats)]
        payoff = episode.payoffs()[seat]
        result = "won" if payoff > 0 else "lost" if payoff < 0 else "tied"
        Record.of(episode, players).save(self.path / f"deal-{deal:0{self._digits}}-seat-{seat}-{result}.json")
