"""The records of a pairing's games, from which a measurement that was stopped goes on."""

import re
from collections.abc import Sequence
from pathlib import Path

from cardzoo.baselines.agent import FORFEIT
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import user_path
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.records import Record, require_recordable

MAX_GAMES = 100_000
_FILE_NAME = re.compile(r"deal-(\d{1,6})-seat-(\d{1,3})-(won|lost|tied|forfeit)\.json")


def checked_folder(record: object, game: Game, options: GameOptions, games: int) -> Path:
    """The folder that a user has named, if so many games of this kind can be recorded."""
    folder = user_path(record, "record")
    if games > MAX_GAMES:
        raise CardzooError(f"Up to {MAX_GAMES:,} games can be recorded, not {games:,}: use fewer deals.")
    require_recordable(game, options)
    if folder.exists() and not folder.is_dir():
        raise CardzooError(f"Records need a folder, and {folder} is a file.")
    return folder


def require_empty(folder: Path) -> None:
    """Hidden files don't count: they are the system's, or were left by a write that was cut off."""
    if any(folder.glob("[!.]*")):
        raise CardzooError(
            f"{folder} holds other files. Give a new or empty folder, or one with such records."
        )


class RecordFolder:
    """A file for each game, such as `deal-0042-seat-1-lost.json`. The seat and result are the agent's."""

    def __init__(self, path: Path, names: Sequence[str], deals: int) -> None:
        """`names` are the agent's and the opponent's."""
        self.path, self._names = path, names
        self._digits = max(4, len(str(deals - 1)))
        matches = (_FILE_NAME.fullmatch(file.name) for file in path.glob("deal-*.json"))
        self._files = {(int(each[1]), int(each[2])): path / each[0] for each in matches if each}
        if not self._files:
            require_empty(path)
        path.mkdir(parents=True, exist_ok=True)

    @property
    def first_game(self) -> tuple[int, int] | None:
        """The deal and seat of the first record that was there already."""
        return min(self._files, default=None)

    def add(self, deal: int, seat: int, episode: Episode) -> None:
        payoff = episode.payoffs()[seat]
        result = "won" if payoff > 0 else "lost" if payoff < 0 else "tied"
        result = result if episode.forfeited_by is None else "forfeit"
        self._record(episode, seat).save(self.path / f"deal-{deal:0{self._digits}}-seat-{seat}-{result}.json")

    def actions(self, deal: int, seat: int, dealt: Episode) -> list[int] | None:
        """Those of the game that begins as `dealt`, if it was played before. A forfeit ends in FORFEIT."""
        if (file := self._files.get((deal, seat))) is None:
            return None
        found, episode = Record.load(file), dealt.restarted()
        actions = list(found.timeline.episode.actions)
        for action in actions:
            if episode.legal >> action & 1:
                episode.step(action)
        expected = self._record(episode, seat)
        for part in ("game", "options", "players"):
            if (was := getattr(found, part)) != (now := getattr(expected, part)):
                raise _refusal(f"{file} has the {part} {was}, and this measurement has {now}")
        if found.to_json() != expected.to_json():
            raise _refusal(f"{file} is not a game of that deal, so it is from another seed")
        if bool(episode.legal) != file.name.endswith("forfeit.json"):
            raise CardzooError(f"{file} doesn't end as its name says. Delete it, to play that game again.")
        return actions + [FORFEIT] * bool(episode.legal)

    def _record(self, episode: Episode, seat: int) -> Record:
        return Record.of(episode, [self._names[each != seat] for each in range(episode.options.seats)])


def _refusal(reason: str) -> CardzooError:
    return CardzooError(
        f"{reason}. To go on from records, give the same arguments. Otherwise use a new folder."
    )
