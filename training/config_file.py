"""Reading configs: shipped ones, files as people save them, and `key=value` overrides."""

import copy
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from cardzoo import configs
from cardzoo.envs.errors import CardzooError, brief, unknown
from cardzoo.envs.plugins import PREFIX
from cardzoo.envs.text_files import read_text
from cardzoo.training.config import Config

CONFIG_FILE = "config.yaml"
MAX_CONFIG_BYTES = 2**16
ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | Config
Overrides = Iterable[str] | Mapping[str, Any]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        None, None, f"the key {key.value!r} is repeated", key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(content: str | bytes, source: str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        problem = "a tab, where YAML allows only spaces" if "'\\t'" in str(error.problem) else error.problem
        raise CardzooError(f"{source}{line}: {problem}.") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise CardzooError(f"{source} is not YAML in UTF-8 or UTF-16: {error}") from None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`["a.b=1", "c=[x, y]"]` as `{"a.b": 1, "c": ["x", "y"]}`."""
    values = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise CardzooError(f"{assignment!r} should read key=value.")
        if key in values:
            raise CardzooError(f"{key!r} is given twice.")
        values[key] = parse_yaml(text, f"The value of {key}")
    return values


def shipped_configs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(configs.__file__).parent.glob("*.yaml"))}


def config_path(name: str | os.PathLike[str]) -> Path:
    """The file that `name` means: itself, a shipped config, or a run folder's."""
    path = Path(name)
    if path.is_file():
        return path
    if shipped := shipped_configs().get(str(name).lower().replace("-", "_")):
        return shipped
    if (path / CONFIG_FILE).is_file():
        return path / CONFIG_FILE
    raise CardzooError(
        f"There is no config file {path}. {unknown('shipped config', path.stem, shipped_configs())}"
    )


def load_config(source: ConfigSource, overrides: Overrides = ()) -> Config:
    where = ""
    if isinstance(source, Config):
        values: Any = source.model_dump()
    elif isinstance(source, Mapping):
        values = copy.deepcopy(dict(source))
    elif isinstance(source, str | os.PathLike):
        path = config_path(source)
        values, where = parse_yaml(read_text(path, max_bytes=MAX_CONFIG_BYTES), str(path)), f"{source}: "
        if not isinstance(values, dict):
            raise CardzooError(f"{path} should hold keys and values, such as 'game: schnapsen'.")
        values = _with_files_beside(path.resolve().parent, values)
    else:
        raise CardzooError(f"A config is a name, a path or a mapping, not {brief(source)}.")

    if not isinstance(overrides, Mapping):
        overrides = parse_assignments([overrides] if isinstance(overrides, str) else overrides)
    for key, value in overrides.items():
        _assign(values, key, value)
    try:
        return Config.parse(values, "config key")
    except CardzooError as error:
        raise CardzooError(f"{where}{error}") from None


def _with_files_beside(folder: Path, value: Any) -> Any:
    """`value`, with each `py:file.py:name` whose file lies in the config's `folder` pointing there."""
    if isinstance(value, dict):
        return {
            _with_files_beside(folder, key): _with_files_beside(folder, each) for key, each in value.items()
        }
    if isinstance(value, list):
        return [_with_files_beside(folder, each) for each in value]
    if isinstance(value, str) and value.startswith(PREFIX):
        file, _, name = value.removeprefix(PREFIX).rpartition(":")
        if file.endswith(".py") and (folder / file).is_file():
            return f"{PREFIX}{folder / file}:{name}"
    return value


def _assign(values: dict[str, Any], key: str, value: Any) -> None:
    # An opponent's name may be a path, with dots of its own.
    *sections, name = key.split(".", 1 if key.startswith("opponents.") else -1)
    for section in sections:
        if values.get(section) is None:
            values[section] = {}
        if not isinstance(values[section], dict):
            raise CardzooError(f"Can't set {key!r}: {section!r} is {brief(values[section])}, not a section.")
        values = values[section]
    values[name] = value
