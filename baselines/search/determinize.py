"""Determinization: sampling whole games that fit an observation, and playing or solving them.

The budget goes by sequential halving (Karnin, Koren and Somekh, 2013): each round drops the worse half of
the actions. The guide's favourites get a start, of the size of the noise in the comparison.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cardzoo.baselines.registry import cached_per_game, has_strategy, strategy_for
from cardzoo.baselines.search.solver import (
    UNBOUNDED,
    SolverWorkspace,
    alpha_beta_for,
    begin_problem,
    solver_for,
)
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.arrays import NONE, Actions, Array, Features, Floats, Indices, Seat, StateArray, Streams
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import count, has, highest, lowest, only, without_lowest
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import next_seed, random_member
from cardzoo.envs.options import GameOptions

SETTINGS, WORLD, PLAYOUT = range(3)
_ROUNDING = 0.005
"""What a feature may be off by, as after a time in half precision."""
_TRUST = 1.5
"""The guide's start, in standard deviations."""
_LEAST_PRIOR = 0.01
_TIE_BREAK = 1e-6
NODES_PER_PLAYOUT = 16
"""The solver's nodes that count as one playout, and take about as long."""


class SearchWorkspace(NamedTuple):
    """The working space of one decision."""

    states: StateArray
    """One with only the options, a world, and one to play on in."""
    stream: Streams
    observation: Features
    prior: Features
    """[A]: how likely the guide is to take each action."""
    features: Features
    """What a seat sees in a playout."""


class Findings(NamedTuple):
    """What one decision's search fills in. Each method uses its own part."""

    totals: Floats
    """[A], zero at first."""
    tree: Array
    solving: SolverWorkspace
    bounds: Indices
    """[A, 2]: the least and the most that each action can be worth."""


Search = Callable[[SearchWorkspace, Actions, int, Findings], int]
"""Chooses among some actions, with a budget of so many playouts."""


def new_workspace(game: Game, options: GameOptions) -> SearchWorkspace:
    return SearchWorkspace(
        game.load_engine().blank_states(options, 3),
        np.zeros(1, np.uint64),
        np.zeros(game.observation.size, np.float32),
        np.zeros(len(game.action_names), np.float32),
        np.zeros(game.observation.size, np.float32),
    )


@kernel
def _no_advice(observation: Features, legal: Actions, settings: Any) -> int:
    return NONE


class Determinizer:
    """The kernels that all methods share, specialised for one game."""

    def __init__(self, game: Game) -> None:
        engine, tactics = game.load_engine(), tactics_for(game)
        legal_actions, step = engine.legal_actions, engine.step
        observe, sample = engine.observe, engine.sample
        isolate, infer = tactics.isolate, tactics.infer
        strategy = strategy_for(game) if has_strategy(game) else _no_advice
        feature_count, action_count = game.observation.size, len(game.action_names)

        @kernel
        def deal_world(workspace: SearchWorkspace) -> Seat:
            workspace.states[WORLD] = workspace.states[SETTINGS]
            workspace.states[WORLD].rng = next_seed(workspace.stream, 0)
            return sample(workspace.states[WORLD], workspace.observation)

        @kernel
        def sample_world(workspace: SearchWorkspace) -> None:
            """Make a new `workspace.states[WORLD]`, for an observation that `begin_decision` has accepted."""
            deal_world(workspace)
            isolate(workspace.states[WORLD])
            infer(workspace.states[WORLD])

        @kernel
        def observe_mover(state: Any, features: Features) -> None:
            for index in range(feature_count):
                features[index] = 0
            observe(state, state.player, features)

        @kernel
        def begin_decision(workspace: SearchWorkspace) -> Actions:
            """Sample a first world, and return its legal actions. None at all if no world fits."""
            if deal_world(workspace) == NONE or workspace.states[WORLD].over:
                return 0
            observe_mover(workspace.states[WORLD], workspace.features)
            for index in range(feature_count):
                if abs(workspace.features[index] - workspace.observation[index]) > _ROUNDING:
                    return 0
            isolate(workspace.states[WORLD])
            return legal_actions(workspace.states[WORLD])

        @kernel
        def advice(workspace: SearchWorkspace, legal: Actions) -> int:
            """What `rule` does in the playout, from that seat's observation. NONE without a rule."""
            observe_mover(workspace.states[PLAYOUT], workspace.features)
            action = strategy(workspace.features, legal, workspace.states[SETTINGS])
            return action if 0 <= action < action_count and has(legal, action) else NONE

        @kernel
        def play_out(workspace: SearchWorkspace, by_rule: bool) -> None:
            """Finish `workspace.states[PLAYOUT]`, with `rule` in every seat or at random."""
            state = workspace.states[PLAYOUT]
            while not state.over:
                legal = legal_actions(state)
                action = lowest(legal) if count(legal) == 1 else advice(workspace, legal) if by_rule else NONE
                step(state, random_member(state, legal) if action == NONE else action)

        self.begin_decision, self.sample_world = begin_decision, sample_world
        self.advice, self.play_out = advice, play_out
        self.worth = tactics.worth or engine.payoff


determinizer_for = cached_per_game(Determinizer)


@kernel
def _best_of(actions: Actions, totals: Floats, prior: Features, start: float, wanted: int) -> Actions:
    """The `wanted` actions with the highest totals. A prior of 1 is worth `start` more than one of 0."""
    chosen = 0
    for _ in range(wanted):
        best, best_score, rest = NONE, 0.0, actions & ~chosen
        while rest:
            action, rest = lowest(rest), without_lowest(rest)
            favour = math.log(prior[action] + _LEAST_PRIOR) / -math.log(_LEAST_PRIOR)
            score = totals[action] + (start + _TIE_BREAK) * favour
            if best == NONE or score > best_score:
                best, best_score = action, score
        chosen |= only(best)
    return chosen


@cached_per_game
def rollout_for(game: Game) -> Search:
    determinizer, step = determinizer_for(game), game.load_engine().step
    sample_world, play_out, worth = determinizer.sample_world, determinizer.play_out, determinizer.worth

    @kernel
    def try_each(workspace: SearchWorkspace, actions: Actions, totals: Floats) -> float:
        """In one new world. Returns the variance among the results."""
        sample_world(workspace)
        seat, rest, total, squares = workspace.states[WORLD].player, actions, 0.0, 0.0
        while rest:
            action, rest = lowest(rest), without_lowest(rest)
            workspace.states[PLAYOUT] = workspace.states[WORLD]
            step(workspace.states[PLAYOUT], action)
            play_out(workspace, True)
            result = worth(workspace.states[PLAYOUT], seat)
            totals[action] += result
            total, squares = total + result, squares + result**2
        return max(squares - total**2 / count(actions), 0.0) / (count(actions) - 1)

    @kernel
    def rollout(workspace: SearchWorkspace, actions: Actions, budget: int, found: Findings) -> int:
        totals, variance = found.totals, 0.0
        while count(actions) > 1:
            rounds_left = highest(count(actions) - 1) + 1
            for _ in range(max(budget // (rounds_left * count(actions)), 1)):
                variance += try_each(workspace, actions, totals)
                budget -= count(actions)
            noise = math.sqrt(variance)  # the standard deviation of a total
            actions = _best_of(actions, totals, workspace.prior, _TRUST * noise, (count(actions) + 1) // 2)
        return lowest(actions)

    return rollout


@kernel
def _not_shown_worse(actions: Actions, bounds: Indices) -> Actions:
    """Those that are certainly best or, if the solver could prove that of none, those that may be."""
    assured = hoped_for = -UNBOUNDED
    for action in range(len(bounds)):
        if has(actions, action):
            assured, hoped_for = max(assured, bounds[action, 0]), max(hoped_for, bounds[action, 1])
    kept = 0
    for action in range(len(bounds)):
        if has(actions, action) and (bounds[action, 0] == hoped_for or bounds[action, 1] > assured):
            kept |= only(action)
    return kept


class SolverSearch:
    def __init__(self, game: Game) -> None:
        solver = solver_for(game)
        assert solver is not None
        sample_world, action_values = determinizer_for(game).sample_world, alpha_beta_for(game).action_values
        hides_nothing, open_nodes = solver.hides_nothing, solver.open_nodes

        @kernel
        def perfect_actions(
            workspace: SearchWorkspace, actions: Actions, budget: int, found: Findings
        ) -> int:
            """The best of `actions` in `workspace.states[WORLD]`, or none if that world is only a guess."""
            if not hides_nothing(workspace.states[WORLD]):
                return 0
            begin_problem(found.solving, max(budget * NODES_PER_PLAYOUT, open_nodes))
            action_values(found.solving, workspace.states, WORLD, actions, found.bounds)
            return _not_shown_worse(actions, found.bounds)

        @kernel
        def pimc(workspace: SearchWorkspace, actions: Actions, budget: int, found: Findings) -> int:
            """Perfect-information Monte Carlo: the best action on average over worlds with all cards open.

            A world that the nodes don't last for is left out. With none at all, the guide decides.
            """
            nodes, (totals, _, solving, bounds) = budget * NODES_PER_PLAYOUT, found
            while nodes > 0:
                sample_world(workspace)
                begin_problem(solving, nodes)
                if action_values(solving, workspace.states, WORLD, actions, bounds):
                    for action in range(len(totals)):
                        totals[action] += bounds[action, 0] if has(actions, action) else 0
                nodes -= solving.counters[0].nodes + NODES_PER_PLAYOUT  # dealing a world is work too
            return lowest(_best_of(actions, totals, workspace.prior, 0.0, 1))

        self.perfect_actions, self.pimc = perfect_actions, pimc


solver_search_for = cached_per_game(SolverSearch)
