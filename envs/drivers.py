"""The compiled loops behind the envs, written once and specialised for each game.

N is the number of games, F of features, A of actions and P of seats. Nothing here validates.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from cardzoo.envs.arrays import (
    NONE,
    Actions,
    Features,
    Flags,
    Histories,
    Indices,
    Log,
    Logs,
    Masks,
    Rewards,
    Seat,
    StateArray,
    Streams,
)
from cardzoo.envs.engine import Engine
from cardzoo.envs.game import Game
from cardzoo.envs.history import history_rules, new_logs
from cardzoo.envs.kernels.bits import has, write_set
from cardzoo.envs.kernels.cpu import check_in, check_out, copy_of, each_cell, each_row, prefetch
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import next_seed, random_member


class Drivers:
    """Each kernel compiles when first called, so a program pays only for those that it uses."""

    def __init__(self, game: Game) -> None:
        engine = game.load_engine()
        deal, legal_actions, step, payoff = engine.deal, engine.legal_actions, engine.step, engine.payoff
        observe, observe_table, sample = engine.observe, _observe_table_of(engine), engine.sample
        feature_count, action_count = game.observation.size, len(game.action_names)
        always_written = engine.always_written
        log_step: Any = engine.history and engine.history.log_step
        begin_log: Any = engine.history and history_drivers_for(game).begin_log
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
            for index in each_row(0, len(rows)):
                row = rows[index]
                deal_one(states, streams, row)
                players[row], legal[row] = turn(states, row)

        @kernel
        def update_turns(states: StateArray, players: Indices, legal: Indices) -> None:
            for row in each_row(0, len(states)):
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
            for index in each_row(0, len(rows)):
                row = rows[index]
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
            logs: Logs | None,
            halted: Flags | None,
        ) -> None:
            """Step, deal again where over, and observe, in one pass. A game whose action is NONE waits.

            If `halted[0]`, nothing happens.
            """
            if halted is not None:  # noqa: SIM102 (Numba drops this test only if it stands alone)
                if halted[0]:
                    return
            for each in each_row(start, stop):
                row = max(each, 0)  # spares each array the steps for an index that counts from the end
                if actions[row] == NONE:
                    continue
                own, features = check_out(states[row:]), observations[row]
                state, before = own[0], copy_of(own[0])  # without logs, the compiler drops that copy
                prefetch(features, ahead, ahead + third)
                step(state, actions[row])
                prefetch(features, ahead + third, ahead + 2 * third)
                done[row] = state.over
                if state.over:
                    pay(own, 0, rewards[row])
                    deal_one(own, streams[row:], 0)
                else:
                    for seat in range(rewards.shape[1]):
                        rewards[row, seat] = 0
                if logs is not None:  # noqa: SIM102 (Numba drops this test only if it stands alone)
                    if done[row] or log_step(before, actions[row], state, logs[row]):
                        begin_log(state, logs[row])
                player, allowed = turn(own, 0)
                players[row], legal[row], movers[row] = player, allowed, player
                prefetch(features, ahead + 2 * third, ahead + feature_count)
                observe_one(own, 0, max(player, 0), allowed, features, masks[row])
                check_in(states[row:], own)

        @kernel
        def observe_whole_tables(states: StateArray, seats: Indices, features: Features) -> None:
            """Into features that are zero so far."""
            for row in each_row(0, len(states)):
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


drivers_for = cache(Drivers)


@kernel
def first_illegal(legal: Indices, actions: Indices) -> int:
    """The first index whose action is not in its bit set, or NONE."""
    for index in range(len(actions)):
        if not (0 <= actions[index] < 64 and has(legal[index], actions[index])):
            return index
    return NONE


class HistoryDrivers:
    """The compiled loops that keep logs. Games without histories pay nothing for them."""

    def __init__(self, game: Game) -> None:
        rules, step = history_rules(game), game.load_engine().step
        log_opening, log_step, history_size = rules.log_opening, rules.log_step, 3 * rules.max_events

        @kernel
        def begin_log(state: Any, log: Log) -> None:
            for seat in range(len(log)):
                for row in range(log.shape[1]):
                    for column in range(log.shape[2]):  # all of them, so that this becomes one memset
                        log[seat, row, column] = 0
            log_opening(state, log)

        @kernel
        def begin_logs(states: StateArray, logs: Logs, rows: Indices) -> None:
            for index in each_row(0, len(rows)):
                begin_log(states[rows[index]], logs[rows[index]])

        @kernel
        def log_steps(
            before: StateArray, actions: Indices, states: StateArray, logs: Logs, rows: Indices
        ) -> None:
            """The first two arguments have an entry for each of `rows`."""
            for index, row in enumerate(rows):
                if log_step(before[index], actions[index], states[row], logs[row]):
                    begin_log(states[row], logs[row])

        @kernel
        def step_logged(pair: StateArray, log: Log, action: int) -> bool:
            """Step `pair[0]`, with `pair[1]` to spare. Returns whether a new deal's log should begin."""
            pair[1] = pair[0]
            step(pair[0], action)
            return log_step(pair[1], action, pair[0], log)

        @kernel
        def copy_histories(logs: Logs, rows: Indices, seats: Indices, out: Histories) -> None:
            """Both arrays come with their last two axes joined, which makes the copy a quick one."""
            indices, cells = each_cell(len(rows), history_size)
            for index in indices:
                source, target = logs[rows[index], seats[index]], out[index]
                for cell in cells:
                    target[cell] = source[cell]

        self.begin_log, self.begin_logs, self.log_steps = begin_log, begin_logs, log_steps
        self.step_logged, self.copy_histories = step_logged, copy_histories


history_drivers_for = cache(HistoryDrivers)


def opening_logs(game: Game, states: StateArray, seats: int) -> Logs:
    """Of states at the start of a deal."""
    logs = new_logs(game, len(states), seats)
    history_drivers_for(game).begin_logs(states, logs, np.arange(len(states)))
    return logs
