"""The conformance check that every game passes, the built-in ones too."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardzoo.envs.arrays import Floats
from cardzoo.envs.check import histories, sampling, seeding
from cardzoo.envs.check import state as invariants
from cardzoo.envs.check.leaks import check_leaks
from cardzoo.envs.check.state import CheckedState, Origin
from cardzoo.envs.deals import why_no_deals
from cardzoo.envs.engine import Engine
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.options import AnyOptions, takes_options

_MAX_SEATS = 127  # `player` is an int8
_ENDGAME = 8
_TRIAL_EPISODES, _TRIAL_STEPS = 100, 2000


@dataclass
class CheckReport:
    """How much was looked at. A zero means that a check had nothing to work on."""

    episodes: int = 0
    positions: int = 0
    swaps: int = 0
    """Pairs of unseen cards that were swapped in search of a leak."""
    sampled: int = 0
    """Positions from which worlds were sampled."""
    enumerated: int = 0
    """Those of them with so few arrangements of the unseen cards that each was counted."""
    histories: int = 0
    """Pairs of histories that were compared with what their seat saw."""


@takes_options
def check_game(
    game: str | Game, *, episodes: int = 50, seed: int = 0, options: AnyOptions = None, **keywords: Any
) -> CheckReport:
    """Play `episodes` random episodes of `game` with `options`, and raise GameCheckError at the first fault.

    The game need not be registered. The same arguments always give the same result. The error's `check`
    says what failed:

    - `invariants`: cards are conserved and views are true. Features lie from 0 to 1. The seat on turn has a
      legal action. Episodes end within 10,000 steps, with payoffs that add up to zero and stay within
      `worst_loss()`.
    - `bounds`: no kernel writes just outside its features or the state, nor does `sample` given nonsense.
    - `seeding`: one seed gives one game, whatever the state held before, and other seeds give others.
    - `copying`: a copy of the state has the same view.
    - `leaks`: a seat's observation, mask and text stay the same when the generator changes, or when two
      cards that its view doesn't place are swapped.
    - `sampling`: a sampled world gives back the observation and the mask, and fits every shown and excluded
      card. Each card is spread evenly over its places, and up to 120 arrangements come about equally often.
      One such test fails an even sampler with a chance under 1e-9.
    - `symmetry`: with the suits relabelled, an observation and its mask are those of another possible game.
    - `history`: a seat's history fits `max_events`, and tells what the seat saw and no more.
    - `deals`: `lay_out` gives back the state whose packets it gets, each card comes to each packet evenly,
      and `step` draws no random number.
    """
    episodes, seed = whole_number("episodes", episodes, 1), whole_number("seed", seed, 0)
    blank, rng = _blank(game := find_game(game), options), np.random.default_rng(seed)
    first = blank.dealt(sampling.any_seed(rng))
    deck, report = invariants.cards_in(first.piles(None)), CheckReport(episodes)

    # In this order, so that a fault is named by its cause: a leak makes the sampler look wrong too.
    played: list[tuple[CheckedState, CheckedState]] = []
    chosen, uses = [], np.zeros(len(game.observation.groups))
    for episode in range(episodes):
        deal_seed = _long_episode(blank, rng) if episode % 4 == 3 else sampling.any_seed(rng)
        positions = invariants.play_out(blank.dealt(deal_seed), deck, deal_seed + 1)
        if len(positions) == 1:
            raise positions[0].fault("invariants", "the episode is over at the deal, before any action")
        seeding.check_replay(positions)
        if episode == 0:
            seeding.check_seeds_differ(positions)
        seeding.check_used_state(positions, played[-1][1] if played else positions[-1])
        report.positions += len(positions)
        played.append((positions[0], positions[-1]))
        chosen.append(_choose(positions, uses, rng))
    for positions in chosen:
        for checked in positions:
            invariants.check_views(checked)
            report.swaps += sum(check_leaks(checked, seat, rng) for seat in range(checked.seats))
    for episode, positions in enumerate(chosen):
        worlds = _check_sampling([checked for checked in positions if not checked.over], report, rng)
        if episode % 4 == 0:
            invariants.play_out(worlds[-1], deck, sampling.any_seed(rng))
    if first.engine.history is not None:
        report.histories = histories.check_histories(played, rng)
    if why_no_deals(game, first.options) is None:
        sampling.check_deals(played, rng)
    return report


def _blank(game: Game, given: AnyOptions) -> CheckedState:
    if not isinstance(engine := game.load_engine(), Engine):
        raise CardzooError(f"{game.id}'s engine must be an Engine, not {brief(engine)}.")
    options = game.parse_options(given)
    whole_number(f"{game.options.__name__}.seats, a property,", options.seats, 2, _MAX_SEATS)
    for method in (options.worst_loss, options.typical_payoff):
        if not callable(method) or not 0 < method() < math.inf:
            raise CardzooError(f"{game.id}'s worst_loss and typical_payoff are methods that return over 0.")
    return CheckedState(game, options, Origin(0), engine.blank_states(options))


def _long_episode(blank: CheckedState, rng: np.random.Generator) -> int:
    """The seed of the longest of many episodes. In some games, random play seldom gets to the last cards."""
    lengths: dict[int, int] = {}
    while sum(lengths.values()) < _TRIAL_STEPS and len(lengths) < _TRIAL_EPISODES:
        seed = sampling.any_seed(rng)
        lengths[seed] = sum(1 for _ in invariants.walk(blank.dealt(seed), seed + 1))
    return max(lengths, key=lambda seed: lengths[seed])


def _choose(positions: list[CheckedState], uses: Floats, rng: np.random.Generator) -> list[CheckedState]:
    """The positions that the slow checks look at. `uses` counts how often each group was non-zero in them.

    One is from anywhere, one has the groups seen least so far, and the rest have few unseen cards.
    """
    end, starts = len(positions) - 1, positions[0].game.observation.starts
    observations = [checked.observe(checked.player)[0] for checked in positions[:end]]
    in_use = np.add.reduceat(observations, starts, axis=1) > 0
    novel = (in_use @ (1 + uses) ** -2).argmax()
    picks = sorted({rng.integers(end), novel, *rng.integers(max(end - _ENDGAME, 0), end, 2)})
    uses += in_use[picks].sum(axis=0)
    return [positions[index] for index in (*picks, end)]


def _check_sampling(
    positions: list[CheckedState], report: CheckReport, rng: np.random.Generator
) -> list[CheckedState]:
    """Check the positions of one episode, and return a world from each."""
    worlds = [sampling.checked_sample(checked, sampling.any_seed(rng)) for checked in positions]
    report.sampled += len(worlds)
    pairs = list(zip(positions, map(sampling.unseen_in, positions, worlds), strict=True))
    if few := [pair for pair in pairs if 1 < pair[1].ways() <= sampling.FEW]:
        sampling.check_evenness(*few[rng.integers(len(few))], rng)
        report.enumerated += 1
    if many := [pair for pair in pairs if pair[1].ways() > sampling.FEW]:
        sampling.check_evenness(*many[rng.integers(len(many))], rng)
    for checked in positions:
        sampling.check_nonsense(checked, rng)
        if checked.game.actions_by_suit:
            sampling.check_symmetry(checked, rng)
    return worlds
