"""The records of a pairing's games, from which a measurement that was stopped goes on."""

import hashlib
import inspect
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cardzoo.baselines.agent import FORFEIT, Agent, path_exists, with_settings
from cardzoo.baselines.custom import CustomAgent, FactoryAgent, one_line
from cardzoo.baselines.loading import AgentName, is_name, is_network
from cardzoo.baselines.neural.checkpoint import POLICY_FILE, policy_file
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.files import read_text, replace_file, user_path
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.records import Record, require_recordable
from cardzoo.envs.user_code import PREFIX

MAX_GAMES = 100_000
_AGENTS_FILE = ".agents"
_FILE_NAME = re.compile(r"deal-(\d{1,6})-seat-(\d{1,3})-(won|lost|tied|forfeit)\.json")


def checked_folder(record: object, game: Game, options: GameOptions, games: int) -> Path:
    """The folder that a user has named, if so many games of this kind can be recorded."""
    if not isinstance(record, str | os.PathLike):
        raise CardzooError(f"record names a folder, by a string or a path, not {brief(record)}.")
    if games > MAX_GAMES:
        raise CardzooError(f"Up to {MAX_GAMES:,} games can be recorded, not {games:,}: use fewer deals.")
    require_recordable(game, options)
    folder = user_path(record)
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


def require_same_agents(folder: Path, agents: Mapping[str, Any]) -> None:
    """As those whose games are in `folder`, or one result would be of two agents. Notes what they are."""
    file, earlier = folder / _AGENTS_FILE, {}
    advice = f"Use a new folder or, if it plays as before, delete {file}."
    if file.exists() and any(folder.rglob("deal-*.json")):
        try:
            earlier = dict(json.loads(read_text(file, max_bytes=2**24)))
        except (ValueError, TypeError):
            raise CardzooError(f"{file} is damaged, so an agent may have changed. {advice}") from None
    now = {f"{who}: {part}": digest for who, agent in agents.items() for part, digest in _digests(agent)}
    if changed := [part for part in now if earlier.get(part, now[part]) != now[part]]:
        raise CardzooError(f"{one_line(changed[0])} has changed since the games in {folder}. {advice}")
    replace_file(file, json.dumps(earlier | now, indent=2).encode())


def _digests(agent: Any) -> Iterator[tuple[str, str]]:
    """Of all that can be seen to decide an agent's play. An object's attributes may change as it plays."""
    if is_name(agent) or isinstance(agent, FactoryAgent):
        name = AgentName.parse(agent.name if isinstance(agent, FactoryAgent) else agent)
        yield "its name", with_settings(name.built_in or name.base, name.settings)
        for path in _files_of(name):
            with path.open("rb") as file:
                yield str(path), hashlib.file_digest(file, "sha256").hexdigest()
        return
    yield "its name", f"{agent.name} ({agent.mode})" if isinstance(agent, Agent) else type(agent).__name__
    digest, own = hashlib.sha256(), agent.own if isinstance(agent, CustomAgent) else agent
    for tensor in agent.tensors().values() if is_network(agent) else ():
        digest.update(tensor.numpy().tobytes())
    for _, function in inspect.getmembers_static(own, inspect.isfunction):
        if not str(function.__module__).startswith("cardzoo.baselines"):
            with suppress(OSError):  # it was typed at a prompt
                digest.update(inspect.getsource(function).encode())
    yield "its network" if is_network(agent) else "its code", digest.hexdigest()


def _files_of(name: AgentName) -> list[Path]:
    """Its checkpoint or module, the modules beside that which it mentions, and the files in its settings."""
    files = [policy_file(name.checkpoint)] if name.checkpoint else []
    place = name.base.removeprefix(PREFIX).rpartition(":")[0]
    module = user_path(place if place.endswith(".py") else f"{place.replace('.', '/')}.py")
    if name.base.startswith(PREFIX) and module.is_file():
        files, neighbours = [module], sorted(module.parent.glob("*.py"))
        for file in files:
            words = set(re.findall(r"\w+", file.read_text("utf-8", "replace")))
            files += [each for each in neighbours if each.stem in words and each not in files]
    for path in (user_path(each) for each in map(str, name.settings.values()) if path_exists(each)):
        files.append(path / POLICY_FILE if path.is_dir() else path)
    return [file for file in files if file.is_file()]
