"""Groups of runs that differ only in their seed: how sweeps and ladders compare, name and draw them."""

import hashlib
import io
import json
import re
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from cardzoo.baselines.custom import one_line
from cardzoo.envs.arrays import Floats
from cardzoo.evaluation.intervals import Estimate, Scale, between_groups

Key = TypeVar("Key")
_LONGEST_FOLDER = 80
_COLOURS = 10
_LINES = ("-", "--", ":", "-.")


def differences_from_first(
    groups: Mapping[Key, Floats], scale: Scale, tables: int = 1
) -> dict[Key, Estimate]:
    """Of each later group's results [run, deal]. The intervals hold together, in so many such `tables`."""
    together, later = tables * (len(groups) - 1), list(groups)[1:]
    return {key: between_groups(groups[key], next(iter(groups.values())), scale, together) for key in later}


def spelt(value: Any) -> str:
    """A setting's value as it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def group_names(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each group's name, from the settings in which the groups differ. Empty if there are none."""
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if len({spelt(each.get(key)) for each in settings}) > 1]
    return [" ".join(f"{key}={spelt(each[key])}" for key in differing if key in each) for each in settings]


def safe_folder(name: str) -> str:
    """A name that is safe in any file system and shell."""
    return re.sub(r"[^\w.=,+-]", "_", re.sub(r'[\[\]{}" ]', "", name), flags=re.ASCII)[:_LONGEST_FOLDER]


def folder_names(names: Sequence[str]) -> list[str]:
    """Safe and distinct. They depend on no order, so that work can be resumed with more of them."""
    short = [safe_folder(name) for name in names]
    times = Counter(each.casefold() for each in short)  # as some file systems compare them
    return [
        f"{folder}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
        if times[folder.casefold()] > 1 or len(folder) == _LONGEST_FOLDER
        else folder
        for folder, name in zip(short, names, strict=True)
    ]


def as_label(name: str) -> str:
    """Wrapped, and with no pair of dollars for Matplotlib to take for a formula."""
    return textwrap.fill(one_line(name), 60, break_on_hyphens=False).replace("$", r"\$")


def group_style(number: int) -> dict[str, str]:
    return {"color": f"C{number % _COLOURS}", "linestyle": _LINES[number // _COLOURS % len(_LINES)]}


def draw_band(
    axes: Any, number: int, name: str, steps: Sequence[float], estimates: Sequence[Estimate]
) -> None:
    """The learning curve of the group with that `number`, within its interval."""
    style, millions = group_style(number), np.divide(steps, 1e6)
    means, lows, highs = np.reshape(estimates, (-1, 3)).T
    axes.plot(millions, means, marker=".", label=f" {as_label(name)}", **style)  # a first _ would hide it
    axes.fill_between(millions, lows, highs, color=style["color"], alpha=0.15, linewidth=0)
    axes.set(xlabel="million decisions")


def picture_bytes(figure: Any, file_format: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=file_format, dpi=100)
    return picture.getvalue()


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of a table."""
    rows = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
