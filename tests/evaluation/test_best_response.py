"""The exact best response, against known values, a plain recursion and play."""

import itertools
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import cardzoo
from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import as_agent
from cardzoo.envs.game import find_game
from cardzoo.envs.states import StateBatch
from cardzoo.evaluation.best_response import best_response, why_no_exact
from cardzoo.experimental import kernel, random_below

SCHNAPSEN = find_game("schnapsen")
VU_8 = {"cards": 8, "rules": "vu"}


@pytest.fixture
def kuhn(own_registry):
    return find_game(f"py:{Path(__file__).parents[2] / 'examples/kuhn_poker/kuhn_poker.py'}:GAME")


def respond_to(agent, game, **options):
    return best_response(as_agent(agent, game, options, 0), game, game.parse_options(options))


def changed(game, **parts):
    return replace(game, engine=replace(game.load_engine(), **parts))


class Bets:
    """Kuhn poker: the chance of a bet with J, Q and K, after each sequence of moves."""

    def __init__(self, first, after_pass, after_bet, after_pass_and_bet):
        self.bets = {"": first, "p": after_pass, "b": after_bet, "pb": after_pass_and_bet}

    def act(self, observations, masks):
        raise AssertionError("It has probabilities.")

    def probabilities(self, observations, masks):
        moves = ["".join("pb"[at % 2] for at in np.flatnonzero(row[5:11])) for row in observations]
        bets = np.array(
            [self.bets[each][row[:3].argmax()] for each, row in zip(moves, observations, strict=True)]
        )
        return np.column_stack([1 - bets, bets])


class AlwaysBets:
    def act(self, observations, masks):
        return np.ones(len(masks), int)


@pytest.mark.parametrize("alpha", [0, 0.1, 1 / 3])
def test_at_an_equilibrium_of_kuhn_poker_the_first_seat_loses_an_eighteenth(kuhn, alpha):
    agent = Bets((alpha, 0, 3 * alpha), (1 / 3, 0, 1), (0, 1 / 3, 1), (0, alpha + 1 / 3, 1))
    response = respond_to(agent, kuhn)
    assert response.by_seat == pytest.approx((-1 / 18, 1 / 18), abs=1e-7)
    assert response.exploitability == pytest.approx(0, abs=1e-7)


def test_known_values_in_kuhn_poker(kuhn):
    assert respond_to("random", kuhn).by_seat == pytest.approx((1 / 2, 5 / 12))
    assert respond_to("rule", kuhn).exploitability == pytest.approx(1 / 6)
    assert respond_to(AlwaysBets(), kuhn).by_seat == pytest.approx((1 / 3, 1 / 3))


def test_a_secret_action_is_not_recalled(kuhn):
    @kernel
    def observe_no_moves(state, seat, out):
        out[state.cards[seat]] = out[3 + seat] = 1

    class BetsTheKing:
        def act(self, observations, masks):
            return observations[:, 2].astype(int)

    forgetful = changed(kuhn, observe=observe_no_moves)
    seen = respond_to(BetsTheKing(), forgetful)
    unseen = respond_to(BetsTheKing(), changed(forgetful, is_secret=lambda state, action: True))
    # Bet after each pass and fold to each bet: 0, 0 and 1 with J, Q and K. Blind, it gets -1/2, 0 and 1.
    assert (seen.by_seat[1], unseen.by_seat[1]) == pytest.approx((1 / 3, 1 / 6))
    with pytest.raises(cardzoo.CardzooError, match=r"recalls more than an observation .* history"):
        seen.as_agent()


class Moody(Agent):
    """Takes one or two legal actions, by a weighted sum of all that it is given. Keeps what it is asked."""

    def __init__(self, wants_history):
        super().__init__("moody", SCHNAPSEN, 0)
        self.wants_history, self.asked, self.options = wants_history, [], VU_8

    def action_probabilities(self, observations, masks, histories=None):
        seen = (observations * 100).astype(np.int8)
        if self.wants_history:
            seen = np.hstack([seen, histories.reshape(len(masks), -1)])
        self.asked.append(seen)
        mood = np.einsum("nf,f->n", seen, np.arange(seen.shape[1]) ** 2) % 1009
        place = masks.cumsum(axis=1) - 1
        first, second = (
            place == (each % masks.sum(axis=1))[:, None] for each in (mood, mood + (mood % 5 == 0))
        )
        return (masks * (0.75 * first + 0.25 * second)).astype(np.float32)


class Node(NamedTuple):
    player: int
    history: bytes
    """The responder's."""
    payoffs: list[float]
    moves: dict
    """For each legal action: how likely the agent is to take it, and the next node."""


@cache
def all_deals():
    """Those of the pack of 8, as positions: without the engine's own way to list them."""
    pack = {rank + suit for suit in "SH" for rank in "JQKA"}
    positions = [
        {"hands": [list(first), sorted(pack - {*talon, *first})], "talon": list(talon)}
        for talon in itertools.permutations(sorted(pack), 2)
        for first in itertools.combinations(sorted(pack - {*talon}), 3)
    ]
    games = StateBatch(SCHNAPSEN, SCHNAPSEN.parse_options(VU_8), len(positions), 0, history=True)
    games.deal(games.all)
    for row, position in enumerate(positions):
        games.set_position(np.array([row]), position)
    return games


def whole_trees(games, agent, responder):
    """With all of the responder's actions, and those that the agent may take."""
    seen = games.history(games.all, np.full(len(games.all), responder))
    nodes = [
        Node(player, seen[row].tobytes(), payoffs, {})
        for row, (player, payoffs) in enumerate(
            zip(games.players.tolist(), games.payoffs.tolist(), strict=True)
        )
    ]
    if len(playing := np.flatnonzero(games.legal)):
        observations, masks, histories = games.decision(playing, True)
        policy = agent.probabilities(observations, masks, histories)
        rows, actions = np.where(games.players[playing, None] == responder, masks, policy).nonzero()
        chances = policy[rows, actions]
        later = games.take(playing[rows])
        later.step(later.all, actions)
        for row, action, *move in zip(
            playing[rows],
            actions.tolist(),
            chances.tolist(),
            whole_trees(later, agent, responder),
            strict=True,
        ):
            nodes[row].moves[action] = move
    return nodes


def plain_best_response(responder, worlds):
    """The most that `responder` can expect from `worlds`, which are pairs of a chance and a node."""
    alike, total = defaultdict(list), 0
    for chance, node in worlds:
        alike[node.history].append((chance, node))
    for group in alike.values():
        first = group[0][1]
        if not first.moves:
            total += sum(chance * node.payoffs[responder] for chance, node in group)
        elif first.player == responder:
            total += max(
                plain_best_response(responder, [(chance, node.moves[action][1]) for chance, node in group])
                for action in first.moves
            )
        else:
            later = [(chance * p, after) for chance, node in group for p, after in node.moves.values()]
            total += plain_best_response(responder, later)
    return total


@pytest.mark.parametrize("wants_history", [False, True])
@pytest.mark.slow
def test_eight_cards_against_a_plain_recursion(wants_history):
    agent = Moody(wants_history)
    response = respond_to(agent, SCHNAPSEN, **VU_8)
    asked = [row.tobytes() for batch in agent.asked[::2] for row in batch]  # the others are spot checks
    assert len(asked) == len(set(asked))
    for seat in range(2):
        worlds = [(1 / 1120, node) for node in whole_trees(all_deals(), agent, seat)]
        assert response.by_seat[seat] == pytest.approx(plain_best_response(seat, worlds), abs=1e-9)


def expected_payoff(agents, seat, game, **options):
    """`seat`'s mean over many deals, and four standard errors."""
    games = StateBatch(game, game.parse_options(options), 20_000, 1, history=agents[seat].wants_history)
    games.deal(games.all)
    while games.legal.any():
        for each, agent in enumerate(agents):
            if len(rows := np.flatnonzero((games.legal != 0) & (games.players == each))):
                games.step(rows, agent.act(*games.decision(rows, agent.wants_history)))
    payoffs = games.payoffs[:, seat].astype(float)
    return payoffs.mean(), 4 * payoffs.std() / len(payoffs) ** 0.5


@pytest.mark.parametrize(
    ("name", "agent", "options"),
    [("schnapsen", "rule", {"cards": 8}), ("schnapsen", "random", VU_8), ("kuhn_poker", "random", {})],
)
def test_the_response_wins_that_much_in_play(kuhn, name, agent, options):
    game, agent = find_game(name), cardzoo.load_agent(agent, name, seed=0, **options)
    response = respond_to(agent, game, **options)
    for seat, agents in enumerate(itertools.permutations([response.as_agent(), agent])):
        mean, margin = expected_payoff(agents, seat, game, **options)
        assert mean == pytest.approx(response.by_seat[seat], abs=margin)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("schnapsen", {}, "too large.* 67,580,611,338,240,000 deals"),
        ("snip_snap_snorum", {"players": 2}, "too large"),
        ("schnapsen", {"cards": 8, "episode": "match"}, "several deals"),
        ("dreierschnapsen", {}, "two seats, .* has 3"),
    ],
)
def test_what_is_refused(name, options, words):
    with pytest.raises(cardzoo.CardzooError, match=words):
        respond_to("random", find_game(name), **options)


def test_which_games_it_takes(kuhn):
    @kernel
    def step_by_chance(state, action):
        step(state, random_below(state, 2))

    step, options = kuhn.engine.step, kuhn.parse_options({})
    assert why_no_exact(SCHNAPSEN, SCHNAPSEN.parse_options({"cards": 10})) is None
    assert "without packets_of" in why_no_exact(changed(kuhn, packets_of=None, lay_out=None), options)
    assert "random numbers during play" in why_no_exact(changed(kuhn, step=step_by_chance), options)


@pytest.mark.parametrize("bet", [np.nan, 1.5])
def test_probabilities_that_are_none(kuhn, bet):
    with pytest.raises(cardzoo.CardzooError, match=r"Bets gave .* They must be 0 or more, and add up to 1"):
        respond_to(Bets(*[(0, bet, 1)] * 4), kuhn)
