"""The responder's best choices: finding them, and playing them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.beliefs import acts_only, likelihood_of
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.compiled.bits import count, nth, read_set
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import Features, Seat
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.history import Histories
from cardzoo.envs.play.drivers import Flags, Indices, Masks
from cardzoo.envs.play.history import Logs
from cardzoo.training.evaluation.exact.keys import Keys, Slots, add_histories, key_of_words, mixed
from cardzoo.training.evaluation.exact.tree import Floats, Nodes, branches_at, feature_words, tree_of

_QUESTIONS_AT_ONCE = 4096
_ASKED_TWICE = 8


class Answers:
    """An agent's probabilities. It is asked once for each observation, or each history if it wants them."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self._probabilities = agent, likelihood_of(agent, 0).probabilities
        self.chances = np.zeros(0, np.float32)
        """Of the legal actions only, one decision after another."""
        self._slots = Slots()

    def look_up(self, nodes: Nodes, logs: Logs | None, rows: Indices) -> Indices:
        """Where each row's answer begins in `chances`."""
        tree = tree_of(self.agent.game)
        keys, histories = tree.decision_keys(nodes, rows), None
        if logs is not None:
            histories = logs[rows, nodes.players[rows], :-1]
            add_histories(keys, histories)
        firsts, new = self._slots.find(keys, nodes.choices[rows])
        self.chances = self._slots.with_room(self.chances)
        for start in range(0, len(new), _QUESTIONS_AT_ONCE):
            some = new[start : start + _QUESTIONS_AT_ONCE]
            chances = self._ask(
                *tree.observe(nodes, rows[some]), None if histories is None else histories[some]
            )
            self.chances[firsts[some[0]] :][: len(chances)] = chances
        return firsts

    def _ask(self, observations: Features, masks: Masks, histories: Histories | None) -> NDArray[np.float32]:
        chances = self._probabilities(observations, masks, histories)
        if acts_only(self.agent):
            some = slice(_ASKED_TWICE)
            again = self._probabilities(
                observations[some], masks[some], None if histories is None else histories[some]
            )
            if (again != chances[some]).any():
                raise CardzooError(
                    f"{self.agent.name} gives two answers to one position, so it has no exact figure. "
                    "An agent that chooses at random needs a method probabilities(observations, masks)."
                )
        legal_chances: NDArray[np.float32] = chances[masks != 0]
        return legal_chances


class Choices(NamedTuple):
    """What the response does wherever its own play can take it."""

    keys: Keys
    """Of the observation, the legal actions and, if the game has them, the history."""
    actions: NDArray[np.int8]


def respond(answers: Answers, nodes: Nodes, responder: Seat) -> tuple[float, Choices]:
    """The most that `responder` can win below `nodes`, which hold all games that it can't tell from them."""
    tree, slots, values = tree_of(answers.agent.game), Slots(reserved=1), np.zeros(1)
    has_history = tree.game.load_engine().history is not None
    logs = tree.root_logs(nodes) if answers.agent.wants_history else None
    found = []
    while len(nodes.states):
        firsts, choosing = np.empty(len(nodes.states), np.int64), nodes.choices > 1
        theirs = np.flatnonzero(choosing & (nodes.players != responder))
        firsts[theirs] = answers.look_up(nodes, logs, theirs)
        own = np.flatnonzero(choosing & (nodes.players == responder))
        firsts[own], first_met = slots.find(nodes.recalled[own], nodes.choices[own])

        new = own[first_met]
        keys = tree.decision_keys(nodes, new) + (nodes.recalled[new] if has_history else np.uint64(0))
        found.append((keys, nodes.sequences[new], firsts[new], nodes.legal[new]))
        values, branches = slots.with_room(values), branches_at(nodes, responder, firsts, answers.chances)
        nodes, logs = tree.next_level(nodes, logs, branches, responder, values)

    keys, parents, firsts, legal = map(np.concatenate, zip(*found, strict=True))
    actions, played = np.empty(len(keys), np.int8), np.zeros(slots.used, np.bool_)
    _choose(parents, firsts, legal, values, actions, played)
    return float(values[0]), Choices(keys[played[parents]], actions[played[parents]])


@kernel
def _choose(
    parents: Indices,
    firsts: Indices,
    legal: Indices,
    values: Floats,
    actions: NDArray[np.int8],
    played: Flags,
) -> None:
    """For each information state, in the order met: the sequence before it, its first one and its actions."""
    for state in range(len(parents) - 1, -1, -1):
        best = first = firsts[state]
        for sequence in range(first + 1, first + count(legal[state])):
            best = sequence if values[sequence] > values[best] else best
        values[parents[state]] += values[best]
        actions[state], firsts[state] = nth(legal[state], best - first), best
    played[0] = True
    for state in range(len(parents)):
        played[firsts[state]] = played[parents[state]]


class ResponseAgent(Agent):
    """Plays either seat. Off the paths that its opponent takes, it chooses the first legal action."""

    def __init__(self, name: str, game: Game, choices: Choices) -> None:
        super().__init__(name, game, 0)
        self.wants_history = game.load_engine().history is not None
        order = choices.keys.argsort()
        self._keys, self._actions = choices.keys[order], choices.actions[order]
        if ((self._keys[1:] == self._keys[:-1]) & (self._actions[1:] != self._actions[:-1])).any():
            raise CardzooError(
                f"The best response recalls more than an observation of {game.id} holds. "
                "To play it, give the game's Engine a history."
            )

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        keys, words = np.zeros(len(masks), np.uint64), feature_words(self.game, len(masks))
        if histories is not None and self.wants_history:
            add_histories(keys, histories)
        words.view(np.float32)[:, : observations.shape[1]] = observations
        _add_decisions(keys, words, masks)
        places = self._keys.searchsorted(keys)
        known = places < self._keys.searchsorted(keys, side="right")
        actions: Indices = masks.argmax(axis=1)
        actions[known] = self._actions[places[known]]
        return actions


@kernel
def _add_decisions(keys: Keys, words: Keys, masks: Masks) -> None:
    for row in range(len(keys)):
        keys[row] += mixed(key_of_words(words[row]), read_set(masks[row], 0, masks.shape[1]))
