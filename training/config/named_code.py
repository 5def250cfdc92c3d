"""Where a config names code. A run folder may have come from anybody, so its config alone runs none."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cardzoo.baselines.names import split_settings, with_settings
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.imports import PREFIX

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
        arguments = "".join(
            each if each.isprintable() else "?" for each in " ".join(overrides_naming_code(values))
        )
        raise CardzooError(
            f"{file} names code to run, and a run folder may have come from anybody. "
            f"If you trust that code, name it yourself by adding: {arguments}"
        )


def _as_yaml(value: Any) -> str:
    needs_no_quotes = isinstance(value, str) and re.fullmatch(r"\w[\w.:/\\=-]*\w", value)
    return value if needs_no_quotes else json.dumps(value, ensure_ascii=False, default=repr)
