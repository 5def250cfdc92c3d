"""Groups of runs that differ only in their seed: their names, and how sweeps and ladders draw them."""

import io
import json
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cardzoo.evaluation.intervals import Estimate

_COLOURS = 10
_LINES = ("-", "--", ":", "-.")


def spelt(value: Any) -> str:
    """A setting's value as it would be typed."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def group_names(settings: Sequence[Mapping[str, Any]]) -> list[str]:
    """Each group's name, from the settings in which the groups differ. Empty if there are none."""
    keys = dict.fromkeys(key for each in settings for key in each)
    differing = [key for key in keys if len({spelt(each.get(key)) for each in settings}) > 1]
    return [" ".join(f"{key}={spelt(each[key])}" for key in differing if key in each) for each in settings]


def as_label(name: str) -> str:
    """Wrapped, and with no pair of dollars for Matplotlib to take for a formula."""
    return textwrap.fill(name, 60, break_on_hyphens=False).replace("$", r"\$")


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
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def one_line(message: str) -> str:
    """Of a message from a user's code, which could otherwise fill or repaint the terminal."""
    printable = "".join(each if each.isprintable() else " " for each in message[:400])
    return printable + "..." * (len(message) > len(printable))
