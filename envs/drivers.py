"""The compiled loops behind the fronts, written once and specialised for each game.

N is the number of tables, F of features, A of actions and P of seats. Nothing here validates.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.bits import has, write_set
from cardzoo.envs.compiled.chance import next_seed, random_member
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.prefetch import prefetch
from cardzoo.envs.compiled.records import NONE, Actions, Features, Seat
from cardzoo.envs.engine import States
from cardzoo.envs.game import Game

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
        observe, observe_table, sample = engine.observe, engine.observe_table, engine.sample
        feature_count, action_count = game.observation.size, len(game.action_names)

        @kernel
        def deal_one(states: States, streams: Streams, table: int) -> None:
            states[table].rng = next_seed(streams, table)
            deal(states[table])

        @kernel
        def turn(states: States, table: int) -> tuple[Seat, Actions]:
            """The seat on turn and its legal actions, of which there are none after the end."""
            state = states[table]
            return state.player, 0 if state.over else legal_actions(state)

        @kernel
        def step_one(states: States, table: int, action: int) -> tuple[Seat, Actions]:
            step(states[table], action)
            return turn(states, table)

        @kernel
        def observe_one(
            states: States, table: int, seat: Seat, legal: Actions, features: Features, mask: Masks
        ) -> None:
            for index in range(feature_count):
                features[index] = 0
            observe(states[table], seat, features)
            write_set(mask, 0, action_count, legal)

        @kernel
        def pay(states: States, table: int, rewards: Rewards) -> None:
            for seat in range(len(rewards)):
                rewards[seat] = payoff(states[table], seat)

        @kernel
        def deal_tables(
            states: States, streams: Streams, players: Indices, legal: Indices, tables: Indices
        ) -> None:
            for table in tables:
                deal_one(states, streams, table)
                players[table], legal[table] = turn(states, table)

        @kernel
        def step_tables(
            states: States,
            players: Indices,
            legal: Indices,
            tables: Indices,
            actions: Indices,
            rewards: Rewards,
        ) -> None:
            """Take `actions[i]` at `tables[i]`. A table that ends is paid, and left without legal actions."""
            for row, table in enumerate(tables):
                players[table], legal[table] = step_one(states, table, actions[row])
                if legal[table] == 0:
                    pay(states, table, rewards[table])

        @kernel
        def observe_tables(
            states: States, tables: Indices, seats: Indices, observations: Features, masks: Masks
        ) -> None:
            for row, table in enumerate(tables):
                player, legal = turn(states, table)
                own = legal if player == seats[row] else 0
                observe_one(states, table, seats[row], own, observations[row], masks[row])

        @kernel
        def advance(
            start: int,
            stop: int,
            states: States,
            streams: Streams,
            players: Indices,
            legal: Indices,
            actions: Indices,
            observations: Features,
            masks: Masks,
            rewards: Rewards,
            done: Flags,
        ) -> None:
            """Step, deal again where over, and observe, in one pass over a range of tables."""
            for table in range(start, stop):
                ahead = observations[min(table + 2, stop - 1)]  # its memory arrives while the rules run
                prefetch(ahead, 0, feature_count // 2)
                player, allowed = step_one(states, table, actions[table])
                prefetch(ahead, feature_count // 2, feature_count)
                done[table] = allowed == 0
                if allowed == 0:
                    pay(states, table, rewards[table])
                    deal_one(states, streams, table)
                    player, allowed = turn(states, table)
                else:
                    for seat in range(rewards.shape[1]):
                        rewards[table, seat] = 0
                players[table], legal[table] = player, allowed
                observe_one(states, table, player, allowed, observations[table], masks[table])

        @kernel
        def describe_tables(states: States, features: Features) -> None:
            """Into features that are zero so far."""
            for table in range(len(states)):
                observe_table(states[table], features[table])

        @kernel
        def sample_one(states: States, streams: Streams, observation: Features) -> Seat:
            states[0].rng = next_seed(streams, 0)
            return sample(states[0], observation)

        @kernel
        def play_out(states: States, rewards: Rewards) -> int:
            """Finish every table with random actions, and count those."""
            decisions = 0
            for table in range(len(states)):
                state = states[table]
                while not state.over:
                    step(state, random_member(state, legal_actions(state)))
                    decisions += 1
                pay(states, table, rewards[table])
            return decisions

        self.deal_one, self.turn, self.step_one, self.observe_one = deal_one, turn, step_one, observe_one
        self.pay, self.sample_one, self.play_out = pay, sample_one, play_out
        self.deal_tables, self.step_tables, self.observe_tables = deal_tables, step_tables, observe_tables
        self.advance, self.describe_tables = advance, describe_tables


@cache
def drivers_for(game: Game) -> Drivers:
    return Drivers(game)


@kernel
def first_illegal(legal: Indices, actions: Indices) -> int:
    """The first row whose action is not in its bit set, or NONE."""
    for row in range(len(actions)):
        if not (0 <= actions[row] < 64 and has(legal[row], actions[row])):
            return row
    return NONE
