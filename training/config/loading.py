"""Reading configs: shipped ones, files as people save them, and `key=value` overrides."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cardzoo import configs
from cardzoo.envs.base.errors import CardzooError, brief, unknown
from cardzoo.envs.base.files import read_text, user_path
from cardzoo.envs.base.plain_data import MAX_DEPTH, TOO_DEEP, plain_copy
from cardzoo.training.config.named_code import require_code_named, with_files_beside
from cardzoo.training.config.schema import Config
from cardzoo.training.config.yaml_text import parse_yaml

CONFIG_FILE = "config.yaml"
METRICS_FILE = "metrics.jsonl"
RESUME_FILE = "resume.safetensors"
MAX_CONFIG_BYTES = 2**17
ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config
Overrides = Iterable[str] | Mapping[str, Any]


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
    changes, run = _override_values(overrides), run_named_by(source)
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


@contextmanager
def naming(source: ConfigSource) -> Iterator[None]:
    """Begins the message of a mistake with the config's file, if it has one."""
    try:
        yield
    except CardzooError as error:
        if not isinstance(source, str | os.PathLike):
            raise
        raise CardzooError(f"{os.fspath(source)}: {error}") from error.__cause__


def _override_values(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return {str(key): value for key, value in plain_copy(overrides, "The overrides").items()}
    if not isinstance(overrides, Iterable):
        raise CardzooError(f"overrides are 'key=value' strings or a mapping, not {brief(overrides)}.")
    return parse_assignments([overrides] if isinstance(overrides, str) else overrides)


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
