"""States that differ only in what a seat can't see must look the same to it."""

from typing import Any

import numpy as np

from cardzoo.envs.compiled.records import Seat
from cardzoo.envs.view import agent_name
from cardzoo.experimental.arrangements import Unseen
from cardzoo.experimental.table import Table, groups_where

_SWAPS = 4
_TRIES = 12


def check_leaks(table: Table, seat: Seat, rng: np.random.Generator) -> int:
    """Change the generator, then swap unseen cards a pair at a time. Returns the number of swaps."""
    expected = _perceived(table, seat)
    other = table.copy(f"env.episode.states['rng'] = {(fresh := int(rng.integers(2**63)))}")
    other.states["rng"] = fresh
    _require_same(other, seat, expected, "the state's generator, which decides what is to come, is changed")

    unseen = Unseen(table, table.piles(seat))
    arrangement, swaps = unseen.actual, 0
    if len(set(arrangement)) < 2:
        return 0
    if not unseen.is_possible(arrangement):
        raise table.fault("leaks", "is_possible refuses a state that play has led to")
    for _ in range(_TRIES):
        first = int(rng.integers(len(arrangement)))
        elsewhere = [card for card, place in enumerate(arrangement) if place != arrangement[first]]
        second = elsewhere[rng.integers(len(elsewhere))]
        swapped = list(arrangement)
        swapped[first], swapped[second] = arrangement[second], arrangement[first]
        if not unseen.is_possible(swapped):
            continue
        moved = other.copy()
        unseen.lay(swapped, moved.states)
        if table.over and not np.array_equal(moved.payoffs(), table.payoffs()):
            continue  # what a seat is paid tells it something too
        lines = [
            f"env.episode.states[{field!r}][{', '.join(map(str, (0, *at)))}] = {moved.states[field][0, *at]}"
            for field, at, _ in (unseen.places[arrangement[card]] for card in (first, second))
        ]
        other = moved.copy(*lines)
        pair = (f"{unseen.names[card]} in {unseen.places[arrangement[card]]}" for card in (first, second))
        _require_same(other, seat, expected, f"{' and '.join(pair)}, which it can't see, change places")
        arrangement, swaps = swapped, swaps + 1
        if swaps == _SWAPS:
            break
    return swaps


def _perceived(table: Table, seat: Seat) -> dict[str, Any]:
    observation, mask = table.observe(seat)
    env, agent = table.as_env(), agent_name(seat)
    return {"observation": observation, "mask": mask, "info": env.infos[agent], "text": env.text(agent)}


def _require_same(table: Table, seat: Seat, expected: dict[str, Any], change: str) -> None:
    found = _perceived(table, seat)
    if (flags := found["observation"] != expected["observation"]).any():
        what = f"observation, in {groups_where(table.game.observation, flags)},"
    elif (flags := found["mask"] != expected["mask"]).any():
        what = f"mask, at {table.game.action_names[flags.argmax()]},"
    elif found["info"] != expected["info"]:
        what = "info"
    elif found["text"] != expected["text"]:
        lines = set(found["text"].splitlines()) ^ set(expected["text"].splitlines())
        what = f"text, at {' and '.join(repr(line.strip()) for line in sorted(lines)[:2])},"
    else:
        return
    raise table.fault("leaks", f"{agent_name(seat)}'s {what} changes when {change}")
