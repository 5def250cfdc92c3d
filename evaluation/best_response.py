"""The exact exploitability of an agent: what a best response with perfect recall wins, over all deals."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track

from cardzoo.baselines.agent import Agent, some_of
from cardzoo.baselines.search.beliefs import likelihood_of, no_probabilities
from cardzoo.baselines.simple import RandomAgent
from cardzoo.envs.arrays import (
    Chances,
    Features,
    Flags,
    Floats,
    Histories,
    Indices,
    Logs,
    Masks,
    Seat,
    StateArray,
)
from cardzoo.envs.deals import Deals, chance_in_play, why_no_deals
from cardzoo.envs.drivers import opening_logs
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import count, nth, read_set
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch
from cardzoo.evaluation.game_tree import (
    Keys,
    Nodes,
    Slots,
    add_histories,
    branches_at,
    feature_words,
    key_of_words,
    mixed,
    tree_of,
)

MAX_DEALS = 2_000_000
MAX_NODES = 5_000_000_000
MAX_NODES_IN_A_PIECE = 30_000_000
_NODES_AT_ONCE = 500_000
_PROBES = 1000
_QUESTIONS_AT_ONCE = 4096
_ASKED_TWICE = 8
_SECONDS_PER_NODE, _NODES_PER_QUESTION = 1e-7, 24
"""Roughly, in Schnapsen's small packs."""


@dataclass(frozen=True)
class BestResponse:
    by_seat: tuple[float, float]
    """The response's expected payoff in each seat, with the agent in the other."""
    _game: Game = field(repr=False)
    _choices: "_Choices" = field(repr=False, compare=False)

    @property
    def exploitability(self) -> float:
        """The mean over the seats, which is half the NashConv. It is 0 at an equilibrium."""
        return sum(self.by_seat) / 2

    def as_agent(self) -> Agent:
        """The response, for either seat. It wants histories if the game has them."""
        return _ResponseAgent("best response", self._game, self._choices)


def best_response(agent: Agent, game: Game, options: GameOptions, progress: bool = False) -> BestResponse:
    """An agent that gives two answers to one position is refused."""
    if reason := why_no_exact(game, options):
        raise CardzooError(reason)
    deals, answers = Deals(game, options), _Answers(agent)
    states, at_once = deals.lay_out(deals.all_packets()), _NODES_AT_ONCE / _nodes_per_deal(game, options)
    work = [(seat, rows) for seat in range(2) for rows in _pieces(game, states, seat, at_once)]
    values, found = [0.0, 0.0], []
    shown = track(work, "Best response", console=Console(stderr=True), transient=True) if progress else work
    for seat, rows in shown:
        roots = tree_of(game).roots(states.take(rows), seat, 1 / deals.count)
        value, choices = _respond(answers, roots, seat)
        values[seat] += value
        found.append(choices)
    choices = _Choices._make(map(np.concatenate, zip(*found, strict=True)))
    return BestResponse((values[0], values[1]), game, choices)


def why_no_exact(game: Game, options: GameOptions) -> str | None:
    """Why there is no exact best response in this game, or None if there is one."""
    if options.seats != 2:
        return f"The exact best response needs two seats, and this game of {game.id} has {options.seats}."
    if reason := why_no_deals(game, options):
        return reason
    too_large = f"With these options {game.id} is too large for the exact best response"
    deals = Deals(game, options)
    if deals.count > MAX_DEALS:
        return f"{too_large}: it has {deals.count:,} deals, and the limit is {MAX_DEALS:,}."
    try:
        per_deal = _nodes_per_deal(game, options)
    except CardzooError as error:
        return str(error)
    if per_deal * deals.count > MAX_NODES:
        return f"{too_large}: its tree has over {MAX_NODES:,} nodes."
    states = deals.lay_out(deals.all_packets())
    widest = max(len(rows) for seat in range(2) for rows in _pieces(game, states, seat, 1))
    if per_deal * widest > MAX_NODES_IN_A_PIECE:
        return f"{too_large}: over {MAX_NODES_IN_A_PIECE:,} nodes follow from what a seat sees at the deal."
    return None


def expected_seconds(game: Game, options: GameOptions, seconds_for_a_move: float) -> float:
    """Roughly what `best_response` takes, in a game that it takes at all."""
    nodes = _nodes_per_deal(game, options) * Deals(game, options).count
    return nodes * (_SECONDS_PER_NODE + seconds_for_a_move / _NODES_PER_QUESTION)


def _pieces(game: Game, states: StateArray, responder: Seat, size: float) -> list[Indices]:
    """Rows of `states`, about `size` at a time. Deals that `responder` can't tell apart stay together."""
    recalled = tree_of(game).roots(states, responder, 0).recalled
    order = recalled.argsort(kind="stable")
    starts = np.unique(recalled[order], return_index=True)[1]
    return np.split(order, starts[np.unique(starts // size, return_index=True)[1]][1:])


def _nodes_per_deal(game: Game, options: GameOptions) -> float:
    """By random play: the numbers of choices along a path multiply to a level's width (Knuth, 1975)."""
    games, agent = StateBatch(game, options, _PROBES, 0), RandomAgent("random", game, options, 0)
    games.deal(games.all)
    generators, widths, nodes = games.states["rng"].copy(), np.ones(_PROBES), 1.0
    while len(rows := np.flatnonzero(games.legal)) and nodes <= MAX_NODES:
        observations, masks = games.observe(rows)
        widths[rows] *= masks.sum(axis=1)
        nodes += widths[rows].sum() / _PROBES
        games.step(rows, agent.choose(observations, masks))
        if (games.states["rng"] != generators).any():
            raise CardzooError(chance_in_play(game))
    return nodes


class _Answers:
    """An agent's probabilities. It is asked once for each observation, or each history if it wants them."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self._probabilities = agent, likelihood_of(agent).probabilities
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
            pasts = None if histories is None else histories[some]
            chances = self._ask(*tree.observe(nodes, rows[some]), pasts)
            self.chances[firsts[some[0]] :][: len(chances)] = chances
        return firsts

    def _ask(self, observations: Features, masks: Masks, histories: Histories | None) -> Chances:
        chances = self._probabilities(observations, masks, histories)
        # Certain answers may be single draws, of an agent that errs from its usual move only now and then.
        may_be_draws = self.agent.mode not in ("deterministic", "greedy") and (chances.max(axis=1) == 1).all()
        some = slice(None if may_be_draws else _ASKED_TWICE)
        again = self._probabilities(*some_of((observations, masks, histories), some))
        if self.agent.mode != "greedy" and not np.allclose(again, chances[some], atol=1e-3):  # ties may round
            raise CardzooError(no_probabilities(self.agent))
        legal_chances: Chances = chances[masks != 0]
        return legal_chances


class _Choices(NamedTuple):
    """What the response does wherever its own play can take it."""

    keys: Keys
    """Of the observation, the legal actions and, if the game has them, the history."""
    actions: NDArray[np.int8]


def _respond(answers: _Answers, nodes: Nodes, responder: Seat) -> tuple[float, _Choices]:
    """The most that `responder` can win below `nodes`, which hold all games that it can't tell from them."""
    tree, slots, values = tree_of(answers.agent.game), Slots(reserved=1), np.zeros(1)
    has_history = tree.game.load_engine().history is not None
    logs = opening_logs(tree.game, nodes.states, 2) if answers.agent.wants_history else None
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
    return float(values[0]), _Choices(keys[played[parents]], actions[played[parents]])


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


class _ResponseAgent(Agent):
    """Plays either seat. Off the paths that its opponent takes, it chooses the first legal action."""

    def __init__(self, name: str, game: Game, choices: _Choices) -> None:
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
