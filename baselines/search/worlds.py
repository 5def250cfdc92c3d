"""Imagined games that fit an observation, and playing them to their end."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cardzoo.baselines.search.tactics import Tactics
from cardzoo.baselines.strategies import has_strategy, strategy_for, tactics_for
from cardzoo.envs.compiled.bits import count, has, lowest
from cardzoo.envs.compiled.chance import next_seed, random_member
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.records import NONE, Actions, Features, Seat
from cardzoo.envs.drivers import Streams
from cardzoo.envs.engine import States
from cardzoo.envs.game import Game, GameOptions

SETTINGS, WORLD, LINE = range(3)
ROUNDING = 0.005
"""What a feature may be off by, as after a time in half precision."""


class Desk(NamedTuple):
    """The working space of one decision."""

    states: States
    """One with only the options, a world, and one to play on in."""
    stream: Streams
    observation: Features
    prior: Features
    """[A]: how likely the guide is to take each action."""
    features: Features
    """What a seat sees in a playout."""


def new_desk(game: Game, options: GameOptions) -> Desk:
    return Desk(
        game.load_engine().blank_states(options, 3),
        np.zeros(1, np.uint64),
        np.zeros(game.observation.size, np.float32),
        np.zeros(len(game.action_names), np.float32),
        np.zeros(game.observation.size, np.float32),
    )


def tactics_of(game: Game) -> Tactics:
    return tactics_for(game) or Tactics(method="rollout" if has_strategy(game) else "ismcts")


@kernel
def no_advice(observation: Features, legal: Actions, settings: Any) -> int:
    return NONE


class Worlds:
    """The kernels that all methods share, specialised for one game."""

    def __init__(self, game: Game) -> None:
        engine, tactics = game.load_engine(), tactics_of(game)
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
        def deal_world(desk: Desk) -> Seat:
            desk.states[WORLD] = desk.states[SETTINGS]
            desk.states[WORLD].rng = next_seed(desk.stream, 0)
            return sample(desk.states[WORLD], desk.observation)

        @kernel
        def imagine(desk: Desk) -> None:
            """Make a new `desk.states[WORLD]`, for an observation that `take_up` has accepted."""
            deal_world(desk)
            isolate(desk.states[WORLD])
            infer(desk.states[WORLD])

        @kernel
        def look_at(state: Any, features: Features) -> None:
            for index in range(feature_count):
                features[index] = 0
            observe(state, state.player, features)

        @kernel
        def take_up(desk: Desk) -> Actions:
            """Imagine a first world, and return its legal actions. None at all if no world fits."""
            if deal_world(desk) == NONE or desk.states[WORLD].over:
                return 0
            look_at(desk.states[WORLD], desk.features)
            for index in range(feature_count):
                if abs(desk.features[index] - desk.observation[index]) > ROUNDING:
                    return 0
            isolate(desk.states[WORLD])
            return legal_actions(desk.states[WORLD])

        @kernel
        def advice(desk: Desk, legal: Actions) -> int:
            """What `rule` does at `desk.states[LINE]`, from that seat's observation. NONE without a rule."""
            look_at(desk.states[LINE], desk.features)
            action = strategy(desk.features, legal, desk.states[SETTINGS])
            return action if 0 <= action < action_count and has(legal, action) else NONE

        @kernel
        def play_out(desk: Desk, by_rule: bool) -> None:
            """Finish `desk.states[LINE]`, with `rule` in every seat or at random."""
            state = desk.states[LINE]
            while not state.over:
                legal = legal_actions(state)
                action = lowest(legal) if count(legal) == 1 else advice(desk, legal) if by_rule else NONE
                step(state, random_member(state, legal) if action == NONE else action)

        self.take_up, self.imagine, self.advice, self.play_out = take_up, imagine, advice, play_out
        self.worth = tactics.worth or engine.payoff


@cache
def worlds_for(game: Game) -> Worlds:
    return Worlds(game)
