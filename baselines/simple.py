"""The `random` and `rule` agents."""

from collections.abc import Callable
from functools import cache

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.registry import cached_per_game, strategy_for
from cardzoo.envs.arrays import (
    NONE,
    Chances,
    Features,
    Floats,
    Histories,
    Indices,
    Masks,
    Rewards,
    StateArray,
)
from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import count, has, nth, read_set
from cardzoo.envs.kernels.cpu import each_row
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch


class RandomAgent(Agent):
    """Every legal action equally often."""

    mode = "sampled"

    def __init__(self, name: str, game: Game, options: GameOptions, seed: int | None) -> None:
        super().__init__(name, game, seed)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions = np.empty(len(masks), np.int64)
        _random_picker(masks.shape[1])(masks, self.rng.random(len(masks)), actions)
        return actions

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        legal = masks != 0
        weights: Chances = legal / legal.sum(axis=1, keepdims=True, dtype=np.float32)
        return weights


@cache
def _random_picker(action_count: int) -> Callable[..., None]:
    """A constant width lets the compiler read a whole mask at once."""

    @kernel
    def pick_at_random(masks: Masks, uniform: Floats, actions: Indices) -> None:
        for row in range(len(masks)):
            legal = read_set(masks[row], 0, action_count)
            actions[row] = nth(legal, int(uniform[row] * count(legal)))

    return pick_at_random


class RuleAgent(Agent):
    """The game's own strategy."""

    def __init__(self, name: str, game: Game, options: GameOptions, seed: int | None) -> None:
        super().__init__(name, game, seed)
        strategy_for(game)  # fail now if there is none
        self._settings = game.load_engine().blank_states(options).tobytes()

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions = np.empty(len(masks), np.int64)
        rule_follower(self.game)(observations, masks, self._blank_state(), actions)
        if len(actions) and actions[row := int(actions.argmin())] == NONE:
            self._require_choices(row)
        return actions

    def take_turns(self, games: StateBatch, rows: Indices, seats: Indices) -> None:
        """Play each of `rows` until it is over or `seats[row]` is on turn, without coming back to Python."""
        observation = np.empty(self.game.observation.size, np.float32)
        mask = np.empty(len(self.game.action_names), np.int8)
        batch = games.states, games.players, games.legal, games.payoffs
        self._require_choices(
            _turn_taker(self.game)(*batch, rows, seats, observation, mask, self._blank_state())
        )

    def _blank_state(self) -> StateArray:
        return np.frombuffer(self._settings, self.game.load_engine().dtype)

    def _require_choices(self, row: int) -> None:
        if row != NONE:
            raise CardzooError(
                f"{self.name} found no legal action in row {row}. Do the observation and the mask belong "
                f"together, in a game of {self.game.id} with the options that the agent was loaded for?"
            )


@cached_per_game
def rule_follower(game: Game) -> Callable[..., None]:
    strategy, action_count = strategy_for(game), len(game.action_names)

    @kernel
    def follow_rules(observations: Features, masks: Masks, settings: StateArray, actions: Indices) -> None:
        """Gives NONE where the strategy's choice is not legal."""
        for row in each_row(0, len(masks)):
            legal = read_set(masks[row], 0, action_count)
            action = strategy(observations[row], legal, settings[0])
            actions[row] = action if 0 <= action < action_count and has(legal, action) else NONE

    return follow_rules


@cached_per_game
def _turn_taker(game: Game) -> Callable[..., int]:
    strategy, action_count, drivers = strategy_for(game), len(game.action_names), drivers_for(game)
    observe_one, step_one, pay = drivers.observe_one, drivers.step_one, drivers.pay

    @kernel
    def take_turns(
        states: StateArray,
        players: Indices,
        legal: Indices,
        payoffs: Rewards,
        rows: Indices,
        seats: Indices,
        observation: Features,
        mask: Masks,
        settings: StateArray,
    ) -> int:
        """Returns the first row with no legal choice, or NONE."""
        for index in range(len(rows)):
            row: int = rows[index]
            while legal[row] != 0 and players[row] != seats[row]:
                observe_one(states, row, players[row], legal[row], observation, mask)
                action = strategy(observation, legal[row], settings[0])
                if not (0 <= action < action_count and has(legal[row], action)):
                    return row
                players[row], legal[row] = step_one(states, row, action)
                if legal[row] == 0:
                    pay(states, row, payoffs[row])
        return NONE

    return take_turns
