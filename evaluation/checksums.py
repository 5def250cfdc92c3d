"""Checksums of the agents whose games a folder holds, so that no result mixes the games of two."""

import hashlib
import inspect
import json
import logging
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from numbers import Number
from pathlib import Path, PurePath
from types import FunctionType
from typing import Any

import numpy as np

from cardzoo.baselines.agent import Agent, path_exists, with_settings
from cardzoo.baselines.custom import CustomAgent, FactoryAgent, one_line
from cardzoo.baselines.loading import AgentName, is_name
from cardzoo.baselines.neural.checkpoint import POLICY_FILE
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import read_text, replace_file, user_path
from cardzoo.envs.user_code import PREFIX

_FILE = ".agents"
_DEPTH, _SAMPLED_WEIGHTS = 4, 4096
Checksums = dict[str, str | None]
"""By agent and part. None is for an attribute that changes in play, as a counter does."""


@contextmanager
def same_agents(folder: Path, agents: Mapping[str, Any]) -> Iterator[None]:
    """For games that are added to `folder`. Refuses an agent that has changed since those that it holds."""
    file, earlier = folder / _FILE, {}
    advice = f"Use a new folder or, if it plays as before, delete {file}."
    if (recorded := sum(1 for _ in folder.rglob("deal-*.json"))) and file.exists():
        try:
            earlier = dict(json.loads(read_text(file, max_bytes=2**24)))
        except (ValueError, TypeError):
            raise CardzooError(f"{file} is damaged, so an agent may have changed. {advice}") from None
    attributes = _of_attributes(agents)
    now = _of_names_and_code(agents) | attributes
    if changed := [part for part in now if earlier.get(part) not in (None, now[part])]:
        raise CardzooError(f"{one_line(changed[0])} has changed since the games in {folder}. {advice}")
    if recorded:
        logging.getLogger("cardzoo").warning("Going on from the %d games in %s.", recorded, folder)
    replace_file(file, json.dumps(now | earlier, indent=2).encode())
    try:
        yield
    finally:
        if varying := [part for part, each in _of_attributes(agents).items() if each != attributes.get(part)]:
            replace_file(file, json.dumps(now | earlier | dict.fromkeys(varying), indent=2).encode())


def _of_names_and_code(agents: Mapping[str, Any]) -> Checksums:
    found: Checksums = {}
    for who, agent in agents.items():
        if is_name(agent) or isinstance(agent, FactoryAgent):
            name = AgentName.parse(agent.name if isinstance(agent, FactoryAgent) else agent)
            found[f"{who}: its name or a setting"] = with_settings(name.built_in or name.base, name.settings)
            for path in _files_of(name):
                with path.open("rb") as file:
                    found[f"{who}: {path}"] = hashlib.file_digest(file, "sha256").hexdigest()
        else:
            found[f"{who}: its name or a setting"] = type(agent).__name__
            methods = inspect.getmembers_static(type(agent), inspect.isfunction)
            found[f"{who}: its code"] = _checksum([_source(each) for _, each in methods])
    return found


def _files_of(name: AgentName) -> list[Path]:
    """Its checkpoint or module, the modules beside that which it mentions, and the files in its settings."""
    files, place = [], name.base.removeprefix(PREFIX).rpartition(":")[0]
    module = user_path(place if place.endswith(".py") else f"{place.replace('.', '/')}.py")
    if name.base.startswith(PREFIX) and module.is_file():
        files, neighbours = [module], sorted(module.parent.glob("*.py"))
        for file in files:
            words = set(re.findall(r"\w+", file.read_text("utf-8", "replace")))
            files += [each for each in neighbours if each.stem in words and each not in files]
    named = [str(each) for each in (name.checkpoint, *name.settings.values()) if each]
    files += [
        path / POLICY_FILE if path.is_dir() else path for path in map(user_path, filter(path_exists, named))
    ]
    return [file for file in files if file.is_file()]


def _of_attributes(agents: Mapping[str, Any]) -> Checksums:
    """Of those that were given as objects."""
    objects = {who: each.own if isinstance(each, CustomAgent) else each for who, each in agents.items()}
    return {
        f"{who}: its attribute {key}": _checksum(value)
        for who, own in objects.items()
        if not is_name(own)
        for key, value in getattr(own, "__dict__", {}).items()
    }


def _source(function: FunctionType) -> str:
    with suppress(OSError):  # it was typed at a prompt
        return inspect.getsource(function)
    return function.__code__.co_code.hex()


def _checksum(value: Any) -> str:
    digest = hashlib.sha256()
    with suppress(Exception):  # such as weights that are not in memory
        for part in _content(value, _DEPTH):
            digest.update(part.encode("utf-8", "replace"))
    return digest.hexdigest()


def _content(value: Any, depth: int) -> Iterator[str]:
    """What is the same in every process. Of another library's object, such as a client, that is its type."""
    torch, inner = sys.modules.get("torch"), list[Any]()
    yield type(value).__name__
    if isinstance(value, str | Number | PurePath):
        yield repr(value)
    elif isinstance(value, np.ndarray) or (torch and isinstance(value, torch.Tensor)):
        flat = value.reshape(-1)
        yield repr(flat[:: 1 + len(flat) // _SAMPLED_WEIGHTS].tolist())
    elif torch and isinstance(value, torch.nn.Module):
        inner = list(value.state_dict().values())
    elif inspect.isfunction(value):
        inner = [
            _source(value),
            value.__defaults__,
            *(cell.cell_contents for cell in value.__closure__ or ()),
        ]
    elif isinstance(value, partial):
        inner = [value.func, value.args, value.keywords]
    elif isinstance(value, Agent):  # without what changes in play
        inner = [each for key, each in vars(value).items() if key != "tallies" and not key.startswith("_")]
    elif isinstance(value, list | tuple | dict):
        inner = [*value, *value.values()] if isinstance(value, dict) else list(value)
    for each in inner if depth else ():
        yield from _content(each, depth - 1)
