"""The example's rules, and its exploitability script against known answers."""

import numpy as np
import pytest
from playing import play

import cardzoo
from cardzoo.experimental import check_game


class Strategy:
    """The chance of a bet with J, Q and K, after each sequence of moves."""

    def __init__(self, bets):
        self.bets = bets

    def probabilities(self, observation, action_mask):
        moves = "".join("pb"[pair.argmax()] for pair in observation[5:11].reshape(3, 2) if pair.any())
        bet = self.bets[moves][observation[:3].argmax()]
        return np.array([1 - bet, bet])


def equilibrium(alpha):
    return {"": (alpha, 0, 3 * alpha), "pb": (0, alpha + 1 / 3, 1), "p": (1 / 3, 0, 1), "b": (0, 1 / 3, 1)}


def test_it_passes_the_check(kuhn):
    assert check_game(kuhn, episodes=20).enumerated == 20


@pytest.mark.parametrize(
    ("moves", "if_ahead", "if_behind"),
    [
        ("pass pass", 1, -1),
        ("bet bet", 2, -2),
        ("bet pass", 1, 1),
        ("pass bet pass", -1, -1),
        ("pass bet bet", 2, -2),
    ],
)
def test_payoffs(kuhn, moves, if_ahead, if_behind):
    env, paid = cardzoo.make(kuhn), set()
    for seed in range(12):
        env.reset(seed=seed)
        first, second = (env.observe(agent)["observation"][:3].argmax() for agent in env.agents)
        paid.add((first > second, play(env, moves).rewards["player_0"]))
    assert paid == {(True, if_ahead), (False, if_behind)}


@pytest.mark.parametrize("alpha", [0, 0.1, 1 / 3])
def test_an_equilibrium_cannot_be_exploited(exploitability, alpha):
    assert exploitability(Strategy(equilibrium(alpha))) == pytest.approx(0, abs=1e-9)


def test_known_exploitabilities(exploitability, kuhn):
    assert exploitability(cardzoo.load_agent("random", kuhn)) == pytest.approx(11 / 24)
    # Whoever never bets or calls loses its chip to any bet.
    assert exploitability(Strategy(dict.fromkeys(equilibrium(0), (0, 0, 0)))) == pytest.approx(1)
    # Against one who always does, fold the jack (-1), and call with the queen (0) and the king (+2).
    assert exploitability(Strategy(dict.fromkeys(equilibrium(0), (1, 1, 1)))) == pytest.approx(1 / 3)


def test_the_rule_agent_beats_random(kuhn):
    assert cardzoo.evaluate("rule", "random", kuhn).ci95[0] > 0
