"""Determinization: sampling whole games that fit an observation, and playing them to their end."""

from typing import Any, NamedTuple

import numpy as np

from cardzoo.baselines.registry import cached_per_game, has_strategy, strategy_for
from cardzoo.baselines.search.tactics import tactics_for
from cardzoo.envs.compiled.bits import count, has, lowest
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.rng import next_seed, random_member
from cardzoo.envs.compiled.structs import NONE, Actions, Features, Seat
from cardzoo.envs.core.engine import StateArray
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.drivers import Streams

SETTINGS, WORLD, PLAYOUT = range(3)
ROUNDING = 0.005
"""What a feature may be off by, as after a time in half precision."""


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


def new_workspace(game: Game, options: GameOptions) -> SearchWorkspace:
    return SearchWorkspace(
        game.load_engine().blank_states(options, 3),
        np.zeros(1, np.uint64),
        np.zeros(game.observation.size, np.float32),
        np.zeros(len(game.action_names), np.float32),
        np.zeros(game.observation.size, np.float32),
    )


@kernel
def no_advice(observation: Features, legal: Actions, settings: Any) -> int:
    return NONE


class Determinizer:
    """The kernels that all methods share, specialised for one game."""

    def __init__(self, game: Game) -> None:
        engine, tactics = game.load_engine(), tactics_for(game)
        legal_actions, step, observe, sample = (
            engine.legal_actions,
            engine.step,
            engine.observe,
            engine.sample,
        )
        isolate, infer = tactics.isolate, tactics.infer
        strategy = strategy_for(game) if has_strategy(game) else no_advice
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
                if abs(workspace.features[index] - workspace.observation[index]) > ROUNDING:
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

        self.begin_decision, self.sample_world, self.advice, self.play_out = (
            begin_decision,
            sample_world,
            advice,
            play_out,
        )
        self.worth = tactics.worth or engine.payoff


@cached_per_game
def determinizer_for(game: Game) -> Determinizer:
    return Determinizer(game)
