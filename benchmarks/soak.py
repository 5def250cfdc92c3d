"""`python -m benchmarks.soak`: random play across all options, with bounds checks and invariants on.

Each game's decisions are shared among its option sets in tests/helpers/setups/. After every decision,
features must lie from 0 to 1, a seat must be on turn with a legal action, and each card must be in exactly
one place. Only the end may pay, payoffs must add up to zero and keep within the worst loss, and episodes
must end.
"""

import os

if __name__ == "__main__":
    os.environ["NUMBA_BOUNDSCHECK"] = "1"  # Numba reads it on import

import argparse
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ruamel.yaml import YAML

import cardzoo
from cardzoo.envs.arrays import Features, Indices, Masks
from cardzoo.envs.batch import BatchEnv, BatchStep
from cardzoo.envs.kernels.bits import lowest, read_set, without_lowest
from cardzoo.envs.kernels.jit import kernel

SETUPS = Path(__file__).parents[1] / "tests" / "helpers" / "setups"
PILES = {
    "dreierschnapsen": "hand hand_1 hand_2 face_down to_come_0 to_come_1 to_come_2 "
    "played_0 played_1 played_2",
    "schnapsen": "hand other_hand talon_order led own_won other_won",
    "snip_snap_snorum": "hand hand_1 hand_2 hand_3 played_0 played_1 played_2 played_3",
}
"""The groups of `state()` among which each card of the deck is exactly once."""
TABLES = 256
LONGEST_EPISODE = 10_000
STEPS_PER_TASTE = 50


class BrokenInvariantError(AssertionError):
    pass


class Invariants:
    """Checks every step of a batch that has just been reset."""

    def __init__(self, batch: BatchEnv) -> None:
        self._batch = batch
        piles = [batch.game.state.slices[name] for name in PILES[batch.game.name].split()]
        self._starts, self._cards = np.array([pile.start for pile in piles]), piles[0].stop - piles[0].start
        self._ages = np.zeros(batch.num_envs, np.int64)
        self._deck = self._cards_in(batch.state())[0]

    def check(self, step: BatchStep) -> None:
        state, options = self._batch.state(), self._batch.options
        self._ages = (self._ages + 1) * ~step.done
        rules = {
            "features lie from 0 to 1": all(
                0 <= each.min() <= each.max() <= 1 for each in (step.observation, state)
            ),
            "a seat is on turn": 0 <= step.player.min() <= step.player.max() < options.seats,
            "it has a legal action": step.action_mask.any(axis=1).all(),
            "each card is in one place": self._deck > 0 and (self._cards_in(state) == self._deck).all(),
            "only the end pays": not step.rewards[~step.done].any(),
            "payoffs add up to zero": not step.rewards[step.done].sum(axis=1).any(),
            "no loss exceeds the worst": step.rewards.min() >= -options.worst_loss(),
            "episodes end": self._ages.max() < LONGEST_EPISODE,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise BrokenInvariantError(f"It does not hold that {' or that '.join(broken)}.")

    def _cards_in(self, state: Features) -> Indices:
        decks = np.empty(len(state), np.int64)
        _unite_piles(state, self._starts, self._cards, decks)
        return decks


@kernel
def _unite_piles(state: Features, starts: Indices, cards: int, decks: Indices) -> None:
    """Each table's cards as a bit set, or -1 if one is in two piles."""
    for table in range(len(state)):
        deck = 0
        for start in starts:
            pile = read_set(state[table], start, cards)
            deck = -1 if deck & pile else deck | pile
        decks[table] = deck


@kernel
def _pick(masks: Masks, tastes: NDArray[np.float64], uniform: NDArray[np.float64], actions: Indices) -> None:
    """A legal action for each table, with chances in proportion to its `tastes`."""
    for table in range(len(masks)):
        legal = rest = read_set(masks[table], 0, masks.shape[1])
        total = 0.0
        while rest:
            total += tastes[table, lowest(rest)]
            rest = without_lowest(rest)
        remaining = uniform[table] * total - tastes[table, lowest(legal)]
        while remaining > 0 and without_lowest(legal):
            legal = without_lowest(legal)
            remaining -= tastes[table, lowest(legal)]
        actions[table] = lowest(legal)


def soak(game: str, options: dict[str, Any], decisions: int, seed: int) -> tuple[int, int]:
    """Play at least so many decisions. Returns how many, and how many episodes ended."""
    batch, rng = (
        cardzoo.make_batch(game, TABLES, seed=seed, copy=False, **options),
        np.random.default_rng(seed),
    )
    step, actions = batch.reset(), np.empty(TABLES, np.int64)
    invariants, steps, episodes = Invariants(batch), -(-decisions // TABLES), 0
    for number in range(steps):
        if number % STEPS_PER_TASTE == 0:
            # Tastes reach what even chances seldom do, such as an auction in which all pass.
            tastes = rng.lognormal(0, rng.choice([0, 2, 5], (TABLES, 1)), step.action_mask.shape)
        try:
            _pick(step.action_mask, tastes, rng.random(TABLES), actions)
            invariants.check(step := batch.step(actions))
        except (BrokenInvariantError, IndexError) as error:
            error.add_note(f"In step {number} of soak({game!r}, {options}, {decisions}, {seed})")
            raise
        episodes += np.count_nonzero(step.done)
    return steps * TABLES, episodes


def all_options(game: str) -> Iterator[dict[str, Any]]:
    grid = YAML(typ="safe").load(SETUPS / f"{game}.yaml")["grid"]
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.soak", description=__doc__)
    parser.add_argument("--game", choices=list(PILES), help="by default all")
    parser.add_argument("--decisions", type=float, default=1e8, help="for each game")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print("| game | option sets | decisions | episodes | CPU seconds |\n|---|---|---|---|---|")
    for game in [given.game] if given.game else PILES:
        grid, began = list(all_options(game)), time.process_time()
        share = -(-int(given.decisions) // len(grid))
        counts = [soak(game, options, share, given.seed * len(grid) + n) for n, options in enumerate(grid)]
        decisions, episodes = np.sum(counts, axis=0)
        seconds = time.process_time() - began
        print(f"| `{game}` | {len(grid)} | {decisions:,} | {episodes:,} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    main()
