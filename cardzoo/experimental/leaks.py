"""States that differ only in what a seat can't see must look the same to it."""

from typing import Any

import numpy as np

from cardzoo.envs.compiled.structs import Seat
from cardzoo.envs.core.view import agent_name
from cardzoo.experimental.arrangements import Unseen
from cardzoo.experimental.checked_state import CheckedState, groups_where

_SWAPS = 4
_TRIES = 12


def check_leaks(checked: CheckedState, seat: Seat, rng: np.random.Generator) -> int:
    """Change the generator, then swap unseen cards a pair at a time. Returns the number of swaps."""
    expected = _perceived(checked, seat)
    other = checked.copy(f"env.episode.states['rng'] = {(fresh := int(rng.integers(2**63)))}")
    other.states["rng"] = fresh
    _require_same(other, seat, expected, "the state's generator, which decides what is to come, is changed")

    unseen = Unseen(checked, checked.piles(seat))
    arrangement, swaps = unseen.actual, 0
    if len(set(arrangement)) < 2:
        return 0
    if not unseen.is_possible(arrangement):
        raise checked.fault("leaks", "is_possible refuses a state that play has led to")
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
        if checked.over and not np.array_equal(moved.payoffs(), checked.payoffs()):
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


def _perceived(checked: CheckedState, seat: Seat) -> dict[str, Any]:
    observation, mask = checked.observe(seat)
    env, agent = checked.as_env(), agent_name(seat)
    return {"observation": observation, "mask": mask, "info": env.infos[agent], "text": env.text(agent)}


def _require_same(checked: CheckedState, seat: Seat, expected: dict[str, Any], change: str) -> None:
    found = _perceived(checked, seat)
    if (flags := found["observation"] != expected["observation"]).any():
        what = f"observation, in {groups_where(checked.game.observation, flags)},"
    elif (flags := found["mask"] != expected["mask"]).any():
        what = f"mask, at {checked.game.action_names[flags.argmax()]},"
    elif found["info"] != expected["info"]:
        what = "info"
    elif found["text"] != expected["text"]:
        lines = set(found["text"].splitlines()) ^ set(expected["text"].splitlines())
        what = f"text, at {' and '.join(repr(line.strip()) for line in sorted(lines)[:2])},"
    else:
        return
    raise checked.fault("leaks", f"{agent_name(seat)}'s {what} changes when {change}")
