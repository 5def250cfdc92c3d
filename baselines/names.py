"""The settings in an agent's name: `name:key=value,key=value`."""

import os
import re
from collections.abc import Mapping
from typing import Any

from cardzoo.envs.base.files import user_path


def path_exists(path: str) -> bool:
    return bool(path) and os.path.exists(user_path(path))  # noqa: PTH110 (Path.exists raises on long names)


def split_settings(name: str) -> tuple[str, dict[str, str]]:
    """A path may itself look as if it had settings: the longest that exists is meant."""
    if path_exists(name):
        return name, {}
    name = name.strip()
    ends = [*(colon.start() for colon in re.finditer(r":(?=\w+=)", name)), len(name)]
    end = next((each for each in reversed(ends) if path_exists(name[:each])), ends[0])
    return name[:end], _parse_settings(name[end + 1 :])


def with_settings(base: str, settings: Mapping[str, Any]) -> str:
    return base + ":" * bool(settings) + ",".join(f"{key}={value}" for key, value in settings.items())


def _parse_settings(text: str) -> dict[str, str]:
    """A value that is a path, as a search's guide may be, can hold commas."""
    settings, pieces = {}, re.split(r",(?=\w+=)", text) if text else []
    while pieces:
        key, _, pieces[0] = pieces[0].partition("=")
        taken = next((n for n in range(len(pieces), 1, -1) if path_exists(",".join(pieces[:n]))), 1)
        settings[key], pieces = ",".join(pieces[:taken]), pieces[taken:]
    return settings
