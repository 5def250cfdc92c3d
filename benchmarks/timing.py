"""Racing contestants in turns, so that whatever else the machine does hits them alike."""

import statistics
import time
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

Work = Callable[[], int]
"""Does a little, and returns how many units that was."""
Key = TypeVar("Key", bound=Hashable)

GAMES: dict[str, dict[str, Any]] = {
    "schnapsen": {"rules": "standard"},
    "snip_snap_snorum": {},
    "dreierschnapsen": {},
}


def race(contestants: Mapping[Key, Work], *, rounds: int = 9, seconds: float = 0.25) -> dict[Key, float]:
    """Each contestant's median rate, in units a second."""
    return {name: statistics.median(each) for name, each in laps(contestants, rounds, seconds).items()}


def laps(contestants: Mapping[Key, Work], rounds: int, seconds: float) -> dict[Key, list[float]]:
    """Each contestant's rate in each round."""
    rates: dict[Key, list[float]] = {name: [] for name in contestants}
    for work in contestants.values():
        work()  # compile, and fill the caches
    for _ in range(rounds):
        for name, work in contestants.items():
            units, began = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - began) < seconds:
                units += work()
            rates[name].append(units / elapsed)
    return rates


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def rate(value: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def ratio(ours: float, theirs: float) -> str:
    times = ours / theirs
    return f"{times:,.0f}×" if times >= 20 else f"{times:.1f}×" if times >= 3 else f"{times:.2f}×"


def paired_ratio(ours: list[float], theirs: list[float]) -> str:
    """The median and quartiles of each round's own ratio, for margins smaller than a machine's drift."""
    low, middle, high = statistics.quantiles(mine / other for mine, other in zip(ours, theirs, strict=True))
    return f"{middle:.2f}× ({low:.2f} to {high:.2f})"
