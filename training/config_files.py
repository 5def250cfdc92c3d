"""Reading configs: shipped ones, users' files and `key=value` overrides, and the code that they may name."""

import json
import os
import re
import shlex
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from cardzoo import configs
from cardzoo.baselines.agent import split_settings, with_settings
from cardzoo.envs.errors import CardzooError, brief, errors_prefixed, unknown
from cardzoo.envs.files import read_text, user_path
from cardzoo.envs.settings import MAX_DEPTH, TOO_DEEP, plain_copy
from cardzoo.envs.user_code import PREFIX
from cardzoo.training.config import Config
from cardzoo.training.yaml_text import parse_yaml

CONFIG_FILE = "config.yaml"
METRICS_FILE = "metrics.jsonl"
RESUME_FILE = "resume.safetensors"
MAX_CONFIG_BYTES = 2**17
ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config
Overrides = Iterable[str] | Mapping[str, Any]

# A checkpoint's name may hold one too: `runs/own:network=py:network.py:Residual`.
_REFERENCE = re.compile(rf"(?:^|[\s=]){PREFIX}")
_FOLDERS = re.compile(rf"{PREFIX}[^=]*[/\\]")


def code_in(value: Any) -> set[str]:
    """Every text in `value`, keys included, that could make cardzoo import something."""
    if isinstance(value, dict | list):
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        return {text for part in parts for text in code_in(part)}
    return {value} if isinstance(value, str) and _REFERENCE.search(value) else set()


def without_folders(text: str) -> str:
    """`py:/home/a/net.py:Net` as `py:net.py:Net`, since code may move to another folder or machine."""
    return _FOLDERS.sub(PREFIX, text)


def with_files_beside(folder: Path, value: Any) -> Any:
    """`value`, with each `py:file.py:name` whose file lies in the config's `folder` pointing there."""
    if isinstance(value, dict):
        return {
            with_files_beside(folder, key): with_files_beside(folder, each) for key, each in value.items()
        }
    if isinstance(value, list):
        return [with_files_beside(folder, each) for each in value]
    if isinstance(value, str) and value.startswith(PREFIX):
        reference, settings = split_settings(value)
        file, _, name = reference.removeprefix(PREFIX).rpartition(":")
        if file.endswith(".py") and os.path.isfile(folder / file):  # noqa: PTH113 (Path's raises on long names)
            return with_settings(f"{PREFIX}{folder / file}:{name}", settings)
    return value


def flattened(values: Mapping[str, Any]) -> dict[str, Any]:
    """By dotted keys. The opponents stay together, since their order decides their games."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        is_section = isinstance(value, dict) and key != "opponents"
        flat |= {f"{key}.{name}": each for name, each in value.items()} if is_section else {key: value}
    return flat


def overrides_naming_code(values: Mapping[str, Any]) -> list[str]:
    """The `key=value` arguments with which a user names all the code in `values`, quoted for a shell."""
    return [
        shlex.quote(f"{key}={_as_yaml(value)}") for key, value in flattened(values).items() if code_in(value)
    ]


def require_code_named(values: dict[str, Any], overrides: Mapping[str, Any], file: Path) -> None:
    """Refuse a run's config, with the `overrides` applied, if it still holds code that they don't name."""
    named = code_in([*overrides.values(), *(key.removeprefix("opponents.") for key in overrides)])
    if code_in(values) - named:
        typed = " ".join(overrides_naming_code(values))
        arguments = "".join(each if each.isprintable() else "?" for each in typed)
        raise CardzooError(
            f"{file} names code to run, and a run folder may have come from anybody. "
            f"If you trust that code, name it yourself by adding: {arguments}"
        )


def _as_yaml(value: Any) -> str:
    needs_no_quotes = isinstance(value, str) and re.fullmatch(r"\w[\w.:/\\=-]*\w", value)
    return value if needs_no_quotes else json.dumps(value, ensure_ascii=False, default=repr)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`["a.b=1", "c=[x, y]"]` as `{"a.b": 1, "c": ["x", "y"]}`."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in str(assignment).partition("="))
        if not equals or not key or not isinstance(assignment, str):
            raise CardzooError(f"{brief(assignment)} should read key=value.")
        if key in values:
            raise CardzooError(f"{key!r} is given twice.")
        values[key] = parse_yaml(text, f"The value of {key}")
    return values


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(configs.__file__).parent.glob("*.yaml"))}


def config_path(name: str | os.PathLike[str]) -> Path:
    """The file that `name` means: itself, a shipped config, or a run folder's."""
    path = user_path(name)
    if os.path.isfile(path):  # noqa: PTH113 (pathlib's tests raise on an overlong name)
        return path
    if isinstance(name, str) and (shipped := shipped_configs().get(name.strip().lower().replace("-", "_"))):
        return shipped
    if os.path.isdir(path):  # noqa: PTH112
        if not (path / CONFIG_FILE).exists():
            advice = f" Name the config that its run began with, and add --out {shlex.quote(str(path))}."
            raise CardzooError(f"{path} is a folder, and has no {CONFIG_FILE}.{advice * holds_run(path)}")
        return path / CONFIG_FILE
    if os.path.exists(path):  # noqa: PTH110
        return path  # and reading it says what it is
    raise CardzooError(
        f"There is no config file {path}. {unknown('shipped config', path.stem, shipped_configs())}"
    )


def holds_run(folder: Path) -> bool:
    return any((folder / name).exists() for name in (METRICS_FILE, RESUME_FILE))


def run_named_by(source: ConfigSource) -> Path | None:
    """The run folder that `source` is, or whose config it is."""
    if not isinstance(source, str | os.PathLike):
        return None
    file = config_path(source)
    as_folder = file.parent == user_path(source)
    return file.parent if as_folder or (file.name == CONFIG_FILE and holds_run(file.parent)) else None


def read_values(path: Path) -> dict[str, Any]:
    """A config file's keys and values. Nothing is validated, so no code runs."""
    values = parse_yaml(read_text(path, max_bytes=MAX_CONFIG_BYTES), str(path))
    if not isinstance(values, dict):
        found = "is empty" if values is None else f"holds {brief(values)}"
        raise CardzooError(f"{path} should hold keys and values, such as 'game: schnapsen', but {found}.")
    with naming(path):
        return _in_sections(values)


def load_config(source: ConfigSource, overrides: Overrides = ()) -> Config:
    changes, run = values_by_key(overrides, "overrides"), run_named_by(source)
    if isinstance(source, Config | Mapping):
        given = source.model_dump() if isinstance(source, Config) else source
        values = _in_sections(plain_copy(given, "The config"))
    elif isinstance(source, str | os.PathLike):
        values = read_values(path := config_path(source))
        if run is None:
            values = with_files_beside(path.resolve().parent, values)
    else:
        raise CardzooError(f"A config is a name, a path or a mapping, not {brief(source)}.")

    for key, value in changes.items():
        section, name = _place_of(key, values)
        section[name] = value
    if run is not None:
        require_code_named(values, changes, run / CONFIG_FILE)
    with naming(source):
        return Config.parse(values, "config key")


def naming(source: ConfigSource) -> AbstractContextManager[None]:
    """Begins the message of a mistake with the config's file, if it has one."""
    return errors_prefixed(os.fspath(source)) if isinstance(source, str | os.PathLike) else nullcontext()


def values_by_key(given: object, argument: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        return {str(key): value for key, value in plain_copy(given, argument).items()}
    if not isinstance(given, Iterable):
        raise CardzooError(f"{argument} takes 'key=value' strings or a mapping, not {brief(given)}.")
    return parse_assignments([given] if isinstance(given, str) else given)


def _in_sections(given: dict[Any, Any]) -> dict[str, Any]:
    """With each key such as `ppo.epochs` moved into its section."""
    dotted = [key for key in given if isinstance(key, str) and "." in key]
    values = {key: value for key, value in given.items() if key not in dotted}
    for key in dotted:
        section, name = _place_of(key, values)
        if name in section:
            raise CardzooError(f"The key {brief(key)} is repeated in its section.")
        section[name] = given[key]
    return values


def _place_of(key: str, values: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """The section of `values` that a dotted `key` belongs in, and its name there."""
    # An opponent's name may be a path, with dots of its own.
    *sections, name = key.split(".", 1 if key.startswith("opponents.") else -1)
    if len(sections) > MAX_DEPTH:
        raise CardzooError(f"Can't set {brief(key)}: {TOO_DEEP}.")
    for section in sections:
        if values.get(section) is None:
            values[section] = {}
        if not isinstance(values[section], dict):
            raise CardzooError(f"Can't set {key!r}: {section!r} is {brief(values[section])}, not a section.")
        values = values[section]
    return values, name


def differences(earlier: dict[str, Any], config: Config, *, free: Collection[str]) -> list[str]:
    """In words, but for the top-level keys in `free`. No code that only `earlier` names is run."""
    given = config.resolved()
    if code_in(earlier.get("game")):
        if _comparable(earlier["game"]) != _comparable(given["game"]):
            return list(_changes({"game": earlier["game"]}, {"game": given["game"]}))
        earlier = earlier | {"game": config.game}
    resolved = Config.parse(earlier, "config key").resolved()
    old, new = ({key: each[key] for key in each if key not in free} for each in (resolved, given))
    return list(_changes(flattened(old), flattened(new)))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if _comparable(old.get(key)) != _comparable(new.get(key)):
            yield f"{key} was {brief(old.get(key))} and is now {brief(new.get(key))}"


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):  # as a list, since the order of the opponents decides their games
        return [(_comparable(key), each) for key, each in value.items()]
    if isinstance(value, list):
        return [_comparable(each) for each in value]
    return without_folders(value) if isinstance(value, str) else value
