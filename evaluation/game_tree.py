"""The tree of a two-seat game, one level at a time, as the responder sees it.

A sequence is one of the responder's actions in one of its information states. With perfect recall it
stands for all of its choices so far. Sequence 0 is that of no choice yet.

Equal keys are taken for equal things. Among ten million, two clash by chance about three times in a million.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.arrays import (
    NONE,
    Array,
    Chances,
    Features,
    Floats,
    Histories,
    Indices,
    Log,
    Logs,
    Seat,
    StateArray,
)
from cardzoo.envs.deals import chance_in_play
from cardzoo.envs.drivers import drivers_for, history_drivers_for
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.history import event_count, history_length, new_logs, read_event
from cardzoo.envs.kernels.bits import count, lowest, without_lowest
from cardzoo.envs.kernels.jit import kernel

Key = np.uint64
Keys = NDArray[np.uint64]
Table = Indices
"""[a power of two, 2]: a key and its value in each row, and zeros in a free row."""


@kernel
def mixed(key: Any, number: Any) -> Key:
    """The key of a sequence that goes on with `number`. This is MurmurHash3's finaliser."""
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(number) + np.uint64(1)
    bits = (bits ^ (bits >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    bits = (bits ^ (bits >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return bits ^ (bits >> np.uint64(33))


@kernel
def key_of_words(words: Keys) -> Key:
    total = np.uint64(0)
    for index in range(len(words)):
        total += mixed(index, words[index])  # a sum, so that no word waits for the one before
    return total


@kernel
def _after_events(key: Key, events: Histories, count: int) -> Key:
    for row in range(count):
        kind, seat, item = read_event(events, row)
        key = mixed(key, kind | seat << 8 | (item + 1) << 16)
    return key


@kernel
def add_histories(keys: Keys, histories: Histories) -> None:
    for row in range(len(keys)):
        keys[row] = _after_events(keys[row], histories[row], history_length(histories[row]))


def _empty_table(keys: int) -> Table:
    """With room for so many, at most half full."""
    return np.zeros((2 << max(keys - 1, 1).bit_length(), 2), np.int64)


@kernel
def _set_default(table: Table, key: Any, value: int) -> int:
    """As a dict's `setdefault`."""
    marked = np.int64(key) | 1
    row = marked >> 1 & len(table) - 1
    while table[row, 0] != marked:
        if table[row, 0] == 0:
            table[row, 0], table[row, 1] = marked, value
            return value
        row = row + 1 & len(table) - 1
    return int(table[row, 1])


class Slots:
    """Gives each new key the next few places in an array that somebody else keeps."""

    def __init__(self, reserved: int = 0) -> None:
        self.used = reserved
        self._table, self._keys = _empty_table(0), 0

    def find(self, keys: Keys, sizes: Indices) -> tuple[Indices, Indices]:
        """Each key's first place, and the rows at which keys were new. A new key gets `sizes[row]` places."""
        if 2 * (self._keys + len(keys)) > len(self._table):
            old, self._table = self._table, _empty_table(self._keys + len(keys))
            _move(old, self._table)
        firsts, new_rows = np.empty((2, len(keys)), np.int64)
        new, self.used = _find(self._table, keys, sizes, self.used, firsts, new_rows)
        self._keys += new
        return firsts, new_rows[:new]

    def with_room(self, array: Array) -> Array:
        """`array`, or a longer copy filled up with zeros, if it doesn't have all the places."""
        return array if len(array) >= self.used else np.pad(array, (0, 2 * self.used - len(array)))


@kernel
def _find(
    table: Table, keys: Keys, sizes: Indices, used: int, firsts: Indices, new_rows: Indices
) -> tuple[int, int]:
    new = 0
    for row in range(len(keys)):
        firsts[row] = _set_default(table, keys[row], used)
        if firsts[row] == used:
            new_rows[new] = row
            new, used = new + 1, used + sizes[row]
    return new, used


@kernel
def _move(old: Table, new: Table) -> None:
    for row in range(len(old)):
        if old[row, 0]:
            _set_default(new, old[row, 0], old[row, 1])


class Nodes(NamedTuple):
    """Unfinished games, a row for each."""

    states: StateArray
    players: Indices
    legal: Indices
    choices: Indices
    """How many actions are legal."""
    recalled: Keys
    """The responder's information state."""
    reach: Floats
    """The chance that the deal and the agent's moves lead here."""
    sequences: Indices


class Branches(NamedTuple):
    """Actions at nodes, with the reach and the sequence that each leads to."""

    parents: Indices
    actions: Indices
    reach: Floats
    sequences: Indices


class Room(NamedTuple):
    """Working space for a kernel."""

    features: Features
    feature_words: Keys
    """The same memory."""
    log: Log


def branches_at(nodes: Nodes, responder: Seat, firsts: Indices, chances: Chances) -> Branches:
    """All actions but those that the agent never takes.

    Where there is a choice, `firsts` has the lowest legal action's sequence, or else its place in `chances`.
    """
    most = int(nodes.choices.sum())
    parents, actions, sequences = np.empty((3, most), np.int64)
    branches = Branches(parents, actions, np.empty(most), sequences)
    size = _list_branches(*nodes[1:4], *nodes[5:], responder, firsts, chances, branches)
    return Branches._make(each[:size] for each in branches)


@kernel
def _list_branches(
    players: Indices,
    legal: Indices,
    choices: Indices,
    reaches: Floats,
    sequences: Indices,
    responder: Seat,
    firsts: Indices,
    chances: Chances,
    out: Branches,
) -> int:
    size = 0
    for node in range(len(legal)):
        left = legal[node]
        for index in range(choices[node]):
            reach, sequence = reaches[node], sequences[node]
            if choices[node] > 1 and players[node] == responder:
                sequence = firsts[node] + index
            elif choices[node] > 1:
                reach *= chances[firsts[node] + index]
            out.parents[size], out.actions[size] = node, lowest(left)
            out.reach[size], out.sequences[size] = reach, sequence
            size += reach > 0
            left = without_lowest(left)
    return size


class Tree:
    """The compiled walk. What a seat recalls is its history, or else each action and observation so far."""

    def __init__(self, game: Game) -> None:
        self.game, engine = game, game.load_engine()
        step, legal_actions = engine.step, engine.legal_actions
        payoff, observe = engine.payoff, engine.observe

        @kernel
        def observation_key(state: Any, seat: Seat, room: Room) -> Key:
            for index in range(len(room.feature_words)):
                room.feature_words[index] = 0
            observe(state, seat, room.features)
            return key_of_words(room.feature_words)

        if engine.history is None:

            @kernel
            def recall_deal(state: Any, seat: Seat, room: Room) -> Key:
                return observation_key(state, seat, room)

            @kernel
            def recall_step(key: Key, before: Any, seen: int, after: Any, seat: Seat, room: Room) -> Key:
                return mixed(mixed(key, seen), observation_key(after, seat, room))

        else:
            log_opening, log_step = engine.history.log_opening, engine.history.log_step

            @kernel
            def recall_deal(state: Any, seat: Seat, room: Room) -> Key:
                log_opening(state, room.log)
                return _take_events(np.uint64(0), room.log, seat)

            @kernel
            def recall_step(key: Key, before: Any, seen: int, after: Any, seat: Seat, room: Room) -> Key:
                log_step(before, seen, after, room.log)
                return _take_events(key, room.log, seat)

        @kernel
        def describe(nodes: Nodes, row: int) -> None:
            nodes.players[row], nodes.legal[row] = nodes.states[row].player, legal_actions(nodes.states[row])
            nodes.choices[row] = count(nodes.legal[row])

        @kernel
        def begin(nodes: Nodes, responder: Seat, room: Room) -> None:
            for row in range(len(nodes.states)):
                describe(nodes, row)
                nodes.recalled[row] = recall_deal(nodes.states[row], responder, room)

        @kernel
        def decision_keys(nodes: Nodes, rows: Indices, room: Room, out: Keys) -> None:
            for index, row in enumerate(rows):
                seen = observation_key(nodes.states[row], nodes.players[row], room)
                out[index] = mixed(seen, nodes.legal[row])

        @kernel
        def follow(
            nodes: Nodes,
            branches: Branches,
            seen_actions: Indices,
            responder: Seat,
            values: Floats,
            room: Room,
            met: Table,
            children: Nodes,
            state_words: Keys,
            sources: Indices,
        ) -> int:
            """Returns the number of children, or NONE if a step drew a random number."""
            size = 0
            for branch, parent in enumerate(branches.parents):
                children.states[size] = nodes.states[parent]
                before, after, reach = nodes.states[parent], children.states[size], branches.reach[branch]
                step(after, branches.actions[branch])
                if after.rng != before.rng:
                    return NONE
                if after.over:
                    values[branches.sequences[branch]] += reach * payoff(after, responder)
                    continue
                key = recall_step(
                    nodes.recalled[parent], before, seen_actions[branch], after, responder, room
                )
                row = _set_default(met, key + key_of_words(state_words[size]), size) if len(met) else size
                if row < size:
                    children.reach[row] += reach
                    continue
                describe(children, row)
                children.recalled[row], children.reach[row] = key, reach
                children.sequences[row], sources[row] = branches.sequences[branch], branch
                size += 1
            return size

        self._begin, self._decision_keys, self._follow = begin, decision_keys, follow

    def roots(self, states: StateArray, responder: Seat, reach: float) -> Nodes:
        nodes = _empty_nodes(states)
        nodes.reach[:], nodes.sequences[:] = reach, 0
        self._begin(nodes, responder, self._room())
        return nodes

    def decision_keys(self, nodes: Nodes, rows: Indices) -> Keys:
        """Of the observation and the legal actions of each row's seat on turn."""
        keys = np.empty(len(rows), np.uint64)
        self._decision_keys(nodes, rows, self._room(), keys)
        return keys

    def observe(self, nodes: Nodes, rows: Indices) -> tuple[Features, NDArray[np.int8]]:
        observations = np.empty((len(rows), self.game.observation.size), np.float32)
        masks = np.empty((len(rows), len(self.game.action_names)), np.int8)
        drivers_for(self.game).observe_rows(nodes.states, rows, nodes.players[rows], observations, masks)
        return observations, masks

    def next_level(
        self, nodes: Nodes, logs: Logs | None, branches: Branches, responder: Seat, values: Floats
    ) -> tuple[Nodes, Logs | None]:
        """The games that go on. Those that end add their payoff, times their reach, to `values[sequence]`.

        Equal states that the responder can't tell apart become one node, unless the agent needs their `logs`.
        """
        most = len(branches.parents)
        children, sources = _empty_nodes(np.empty(most, nodes.states.dtype)), np.empty(most, np.int64)
        met = _empty_table(most) if logs is None else np.empty((0, 2), np.int64)
        words = children.states.view(np.uint64).reshape(most, nodes.states.itemsize // 8)
        seen = self._seen_actions(nodes, branches, responder)
        size = self._follow(
            nodes, branches, seen, responder, values, self._room(), met, children, words, sources
        )
        if size == NONE:
            raise CardzooError(chance_in_play(self.game))
        children = Nodes._make(each[:size] for each in children)
        if logs is not None:
            parents, actions = branches.parents[sources[:size]], branches.actions[sources[:size]]
            logs, before = logs.take(parents, axis=0), nodes.states.take(parents)
            history_drivers_for(self.game).log_steps(before, actions, children.states, logs, np.arange(size))
        return children, logs

    def _seen_actions(self, nodes: Nodes, branches: Branches, responder: Seat) -> Indices:
        """NONE for the agent's secret ones, unless a history takes care of that."""
        engine = self.game.load_engine()
        if engine.history is not None or engine.is_secret is None:
            return branches.actions
        seen, states = branches.actions.copy(), nodes.states.view(np.recarray)
        for branch in np.flatnonzero(nodes.players[branches.parents] != responder):
            if engine.is_secret(states[branches.parents[branch]], int(seen[branch])):
                seen[branch] = NONE
        return seen

    def _room(self) -> Room:
        words, history = feature_words(self.game, 1)[0], self.game.load_engine().history
        log = np.zeros((2, 1, 3), np.int8) if history is None else new_logs(self.game, 1, 2)[0]
        return Room(words.view(np.float32)[: self.game.observation.size], words, log)


tree_of = cache(Tree)


def feature_words(game: Game, rows: int) -> Keys:
    """Zeros that hold so many observations, two features to a word."""
    return np.zeros((rows, (game.observation.size + 1) // 2), np.uint64)


def _empty_nodes(states: StateArray) -> Nodes:
    players, legal, choices, sequences = np.empty((4, len(states)), np.int64)
    recalled, reach = np.empty(len(states), np.uint64), np.empty(len(states))
    return Nodes(states, players, legal, choices, recalled, reach, sequences)


@kernel
def _take_events(key: Key, log: Log, seat: Seat) -> Key:
    """Add the seat's events to `key`, and empty the log."""
    key = _after_events(key, log[seat], event_count(log, seat))
    for each in range(len(log)):
        log[each, -1, 0] = log[each, -1, 1] = 0
    return key
