"""The compiled loops behind the envs, written once and specialised for each game.

N is the number of games, F of features, A of actions and P of seats. Nothing here validates.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.bits import has, write_set
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.prefetch import prefetch
from cardzoo.envs.compiled.rng import next_seed, random_member
from cardzoo.envs.compiled.structs import NONE, Actions, Features, Seat
from cardzoo.envs.core.engine import Engine, StateArray
from cardzoo.envs.core.game import Game

Indices = NDArray[np.int64]
Streams = NDArray[np.uint64]
Masks = NDArray[np.int8]
Rewards = NDArray[np.float32]
Flags = NDArray[np.bool_]


class Drivers:
    """Each kernel compiles when first called, so a program pays only for those that it uses."""

    def __init__(self, game: Game) -> None:
        engine = game.load_engine()
        deal, legal_actions, step, payoff = engine.deal, engine.legal_actions, engine.step, engine.payoff
        observe, observe_table, sample = engine.observe, _observe_table_of(engine), engine.sample
        feature_count, action_count = game.observation.size, len(game.action_names)
        always_written = engine.always_written
        # The row two on is fetched while this one is worked out: in parts, since too many at once wait.
        ahead, half, third = 2 * feature_count, feature_count // 2, feature_count // 3

        @kernel
        def deal_one(states: StateArray, streams: Streams, row: int) -> None:
            states[row].rng = next_seed(streams, row)
            deal(states[row])

        @kernel
        def turn(states: StateArray, row: int) -> tuple[Seat, Actions]:
            """The seat on turn and its legal actions, of which there are none after the end."""
            state = states[row]
            return state.player, 0 if state.over else legal_actions(state)

        @kernel
        def step_one(states: StateArray, row: int, action: int) -> tuple[Seat, Actions]:
            step(states[row], action)
            return turn(states, row)

        @kernel
        def observe_one(
            states: StateArray, row: int, seat: Seat, legal: Actions, features: Features, mask: Masks
        ) -> None:
            for index in range(always_written, feature_count):
                features[index] = 0
            observe(states[row], seat, features)
            write_set(mask, 0, action_count, legal)

        @kernel
        def pay(states: StateArray, row: int, rewards: Rewards) -> None:
            for seat in range(len(rewards)):
                rewards[seat] = payoff(states[row], seat)

        @kernel
        def deal_rows(
            states: StateArray, streams: Streams, players: Indices, legal: Indices, rows: Indices
        ) -> None:
            for row in rows:
                deal_one(states, streams, row)
                players[row], legal[row] = turn(states, row)

        @kernel
        def update_turns(states: StateArray, players: Indices, legal: Indices) -> None:
            for row in range(len(states)):
                players[row], legal[row] = turn(states, row)

        @kernel
        def step_rows(
            states: StateArray,
            players: Indices,
            legal: Indices,
            rows: Indices,
            actions: Indices,
            rewards: Rewards,
        ) -> None:
            """Take `actions[i]` at `rows[i]`. A row that ends is paid, and left without legal actions."""
            for index, row in enumerate(rows):
                players[row], legal[row] = step_one(states, row, actions[index])
                if legal[row] == 0:
                    pay(states, row, rewards[row])

        @kernel
        def observe_rows(
            states: StateArray, rows: Indices, seats: Indices, observations: Features, masks: Masks
        ) -> None:
            for index, row in enumerate(rows):
                prefetch(observations[index], ahead, ahead + half)
                player, legal = turn(states, row)
                prefetch(observations[index], ahead + half, ahead + feature_count)
                own = legal if player == seats[index] else 0
                observe_one(states, row, seats[index], own, observations[index], masks[index])

        @kernel
        def advance(
            start: int,
            stop: int,
            states: StateArray,
            streams: Streams,
            players: Indices,
            legal: Indices,
            actions: Indices,
            observations: Features,
            masks: Masks,
            movers: Indices,
            rewards: Rewards,
            done: Flags,
        ) -> None:
            """Step, deal again where over, and observe, in one pass over a range of rows."""
            for each in range(start, stop):
                row = max(each, 0)  # spares each array the steps for an index that counts from the end
                state, features = states[row], observations[row]
                prefetch(features, ahead, ahead + third)
                step(state, actions[row])
                prefetch(features, ahead + third, ahead + 2 * third)
                done[row] = state.over
                if state.over:
                    pay(states, row, rewards[row])
                    deal_one(states, streams, row)
                else:
                    for seat in range(rewards.shape[1]):
                        rewards[row, seat] = 0
                player, allowed = turn(states, row)
                players[row], legal[row], movers[row] = player, allowed, player
                prefetch(features, ahead + 2 * third, ahead + feature_count)
                observe_one(states, row, max(player, 0), allowed, features, masks[row])

        @kernel
        def observe_whole_tables(states: StateArray, seats: Indices, features: Features) -> None:
            """Into features that are zero so far."""
            for row in range(len(states)):
                observe_table(states[row], seats[row], features[row])

        @kernel
        def sample_one(states: StateArray, streams: Streams, observation: Features) -> Seat:
            states[0].rng = next_seed(streams, 0)
            return sample(states[0], observation)

        @kernel
        def play_out(states: StateArray, rewards: Rewards) -> int:
            """Finish every row with random actions, and count those."""
            decisions = 0
            for row in range(len(states)):
                state = states[row]
                while not state.over:
                    step(state, random_member(state, legal_actions(state)))
                    decisions += 1
                pay(states, row, rewards[row])
            return decisions

        self.deal_one, self.turn, self.step_one, self.observe_one = deal_one, turn, step_one, observe_one
        self.pay, self.sample_one, self.play_out, self.update_turns = pay, sample_one, play_out, update_turns
        self.deal_rows, self.step_rows, self.observe_rows = deal_rows, step_rows, observe_rows
        self.advance, self.observe_whole_tables = advance, observe_whole_tables


def _observe_table_of(engine: Engine) -> Callable[..., None]:
    """With a seat among its arguments, whether the game's own takes one or not."""
    observe_table: Callable[..., None] = engine.observe_table

    @kernel
    def as_seat_0(state: Any, seat: Seat, out: Features) -> None:
        observe_table(state, out)

    return observe_table if engine.table_takes_seat else as_seat_0


@cache
def drivers_for(game: Game) -> Drivers:
    return Drivers(game)


@kernel
def first_illegal(legal: Indices, actions: Indices) -> int:
    """The first index whose action is not in its bit set, or NONE."""
    for index in range(len(actions)):
        if not (0 <= actions[index] < 64 and has(legal[index], actions[index])):
            return index
    return NONE
