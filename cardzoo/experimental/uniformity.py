"""`sample` must give every possible arrangement of the unseen cards equally often.

Both tests use Chernoff's bound, which holds at any sample size, summed over all the counts that they make.
"""

import math
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.base.seeding import deal_streams
from cardzoo.experimental.arrangements import Unseen, locate
from cardzoo.experimental.checked_state import CheckedState
from cardzoo.experimental.sampling import any_seed, check_world

FALSE_ALARM = 1e-9
"""The most that the chance can be that one test fails an even sampler."""
FEW = 120
"""Up to this many arrangements are listed and counted."""
_SAMPLES = 2000
_SAMPLES_EACH = 60
_SUSPECTS = 8


def is_too_far(hits: int, trials: int, chance: float, tests: int) -> bool:
    """Whether `hits` is too far from `trials * chance` for luck, if it is the worst of `tests` counts."""
    outcomes = ((hits, chance), (trials - hits, 1 - chance))
    surprise = sum(seen * math.log(seen / (trials * share)) for seen, share in outcomes if seen)
    return surprise > math.log(2 * tests / FALSE_ALARM)


def unseen_in(checked: CheckedState, world: CheckedState) -> Unseen:
    """The cards that the seat on turn at `checked` can't see, as they lie in a world sampled from it."""
    return Unseen(world, checked.piles(checked.player), shift=checked.player - world.player)


def check_each_arrangement(checked: CheckedState, unseen: Unseen, rng: np.random.Generator) -> None:
    possible = unseen.all_possible()
    samples = _draw(checked, unseen, max(_SAMPLES, _SAMPLES_EACH * len(possible)), rng)
    counts = Counter(map(tuple, samples.tolist()))
    if impossible := counts.keys() - set(possible):
        words = unseen.in_words(min(impossible))
        raise unseen.checked.fault(
            "sampling", f"sample gives {words}, which the view or is_possible rules out"
        )
    for arrangement in sorted(possible, key=lambda each: counts[each]):
        if is_too_far(counts[arrangement], len(samples), 1 / len(possible), len(possible)):
            raise unseen.checked.fault(
                "sampling",
                f"sample is biased: of {len(possible)} possible arrangements, {unseen.in_words(arrangement)} "
                f"comes {counts[arrangement]:,} times in {len(samples):,}, "
                f"not about {len(samples) / len(possible):,.0f}",
            )


def check_each_card(checked: CheckedState, unseen: Unseen, rng: np.random.Generator) -> None:
    """For any number of arrangements: shuffling even samples moves a card to a place as often as from it.

    Only cards that may lie in the same places are shuffled, and a shuffle that is impossible is undone.
    """
    samples = _draw(checked, unseen, _SAMPLES, rng)
    shuffled = samples.copy()
    kinds = [row.tobytes() for row in unseen.allowed]
    for kind in dict.fromkeys(kinds):
        alike = [card for card, each in enumerate(kinds) if each == kind]
        shuffled[:, alike] = rng.permuted(samples[:, alike], axis=1)
    if checked.engine.is_possible is not None:
        undone = [not unseen.is_possible(row) for row in shuffled.tolist()]
        shuffled[undone] = samples[undone]

    for card, name in enumerate(unseen.names):
        moved = samples[:, card] != shuffled[:, card]
        left, came = (
            np.bincount(each[moved, card], minlength=len(unseen.places)) for each in (samples, shuffled)
        )
        for place in np.flatnonzero(left + came):
            if is_too_far(int(left[place]), int(left[place] + came[place]), 0.5, unseen.allowed.size):
                raise unseen.checked.fault(
                    "sampling",
                    f"sample is biased: it puts {name} in {unseen.places[place]} "
                    f"{(samples[:, card] == place).sum():,} times in {len(samples):,}, and shuffling "
                    f"the unseen cards makes that {(shuffled[:, card] == place).sum():,}",
                )


def _draw(checked: CheckedState, unseen: Unseen, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Arrangements [sample, unseen card], of those samples that are otherwise like `unseen.checked`."""
    like, seed, observation = unseen.checked, any_seed(rng), checked.observe(checked.player)[0]
    states, stream = checked.engine.blank_states(checked.env.options, count), deal_streams(seed, 1)
    seats = np.array([checked.drivers.sample_one(each, stream, observation) for each in states[:, None]])

    found, expected = locate(checked.engine, states), locate(checked.engine, like.states)[0]
    samples, others = found[:, unseen.cards], np.setdiff1d(np.arange(len(expected)), unseen.cards)
    alike = (seats == like.player) & (found[:, others] == expected[others]).all(axis=1)
    alike &= (np.sort(samples, axis=1) == sorted(unseen.actual)).all(axis=1)
    alike[alike] = unseen.allowed[np.arange(len(unseen.cards)), samples[alike]].all(axis=1)
    for row in np.flatnonzero(~alike)[:_SUSPECTS]:  # a fault that is rare shows here
        world = checked.copy(f"# one of {count:,} samples: try cardzoo.sample_env with many seeds")
        if seats[row] < 0:
            raise world.fault("sampling", "sample sometimes finds no world for the seat on turn")
        check_world(checked, CheckedState(checked.env, world.origin, states[row : row + 1]))
    kept: NDArray[np.int64] = samples[alike]
    return kept
