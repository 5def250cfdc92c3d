"""Coverage is simulated: samples are drawn from a population whose mean is known."""

from functools import cache

import numpy as np
import pytest
from scipy.stats import ttest_ind

import cardzoo
from cardzoo.envs.game import find_game
from cardzoo.evaluation.compare import differences_from_first
from cardzoo.evaluation.intervals import (
    SHARES,
    UNBOUNDED,
    Estimate,
    Scale,
    across_runs,
    between_groups,
    over_deals,
    over_runs,
    payoff_scale,
    ratio_over_deals,
)
from cardzoo.evaluation.pairing import Pairing

NO_SCALE = UNBOUNDED._replace(typical=0)
PAIRINGS = [
    ("rule", "random", "schnapsen", "match"),
    ("rule", "random", "schnapsen", "deal"),
    ("random", "random", "schnapsen", "deal"),
    ("random", "rule", "snip_snap_snorum", None),
    ("rule", "random", "dreierschnapsen", "deal"),
    ("random", "rule", "dreierschnapsen", "deal"),
    ("ppo", "rule", "dreierschnapsen", "deal"),
]


@cache
def population(agent, opponent, game, episode):
    options = {"episode": episode} if episode else {}
    result = cardzoo.evaluate(agent, opponent, game, deals=3000, **options)
    return result.payoffs, find_game(game).parse_options(options)


def coverage(estimates, truth, scale):
    assert all(scale.low <= low <= mean <= high <= scale.high and low < high for mean, low, high in estimates)
    return np.mean([each.low <= truth <= each.high for each in estimates])


@pytest.mark.parametrize("deals", [30, 200])
@pytest.mark.parametrize("pairing", PAIRINGS, ids=str)
def test_it_covers_the_mean_payoff_of_real_games(pairing, deals):
    (payoffs, options), rng = population(*pairing), np.random.default_rng(0)
    samples = payoffs[rng.integers(len(payoffs), size=(1000, deals))]
    estimates = [over_deals(each.mean(axis=1), payoff_scale(options, each)) for each in samples]
    assert coverage(estimates, payoffs.mean(), payoff_scale(options, payoffs)) > 0.93


@pytest.mark.parametrize("pairing", PAIRINGS[1:], ids=str)
def test_it_is_close_to_the_normal_interval_on_many_deals(pairing):
    payoffs, options = population(*pairing)
    _, low, high = over_deals(payoffs.mean(axis=1), payoff_scale(options, payoffs))
    normal = 2 * 1.96 * payoffs.mean(axis=1).std(ddof=1) / len(payoffs) ** 0.5
    assert normal <= high - low < 1.05 * normal


@pytest.mark.parametrize("deals", [30, 100])
def test_it_covers_a_share_of_any_size(deals):
    from scipy.stats import binom

    wins = np.arange(deals + 1)
    _, lows, highs = np.array([over_deals(1.0 * (np.arange(deals) < each), SHARES) for each in wins]).T
    exact = [binom.pmf(wins, deals, p)[(lows <= p) & (p <= highs)].sum() for p in np.linspace(0, 1, 201)]
    assert min(exact) > 0.94 and np.mean(exact) < 0.985


@pytest.mark.parametrize("rate", [0.005, 0.05, 0.4, 0.97])
def test_it_covers_a_rate_whose_trials_come_in_clusters(rate):
    rng = np.random.default_rng(0)
    trials = rng.poisson(2, (1000, 30))
    hits = rng.binomial(trials, rng.beta(rate, 1 - rate, trials.shape))
    assert coverage(list(map(ratio_over_deals, hits, trials)), rate, SHARES) > 0.93


def test_a_rate_by_hand():
    assert ratio_over_deals(np.zeros(100, int), np.full(100, 10)) == pytest.approx((0, 0, 0.0362), abs=1e-4)
    assert ratio_over_deals(np.array([1, 0]), np.array([2, 0])) == (0.5, 0, 1)


def test_the_interval_across_runs_is_students_where_the_deals_make_no_difference():
    runs = np.repeat([[1.0], [2], [3]], 100_000, axis=1)
    assert across_runs(runs, UNBOUNDED) == pytest.approx((2, -0.484, 4.484), abs=1e-3)
    assert over_runs([1, 2, 3], Scale(-3, 3, 1)) == pytest.approx((2, -0.484, 3), abs=1e-3)
    assert across_runs(np.ones((3, 100)), SHARES) == pytest.approx((1, 0.9638, 1), abs=1e-4)


def simulated_runs(shape, between_runs, shared_luck, own_luck, deals=100):
    """[..., run, deal], with a true mean of 0."""
    rng, (*groups, runs) = np.random.default_rng(0), shape
    return (
        rng.normal(0, between_runs, (*groups, runs, 1))
        + rng.normal(0, shared_luck, (*groups, 1, deals))
        + rng.normal(0, own_luck, (*groups, runs, deals))
    )


@pytest.mark.parametrize("seeds", [3, 10, 20])
@pytest.mark.parametrize(("between_runs", "shared_luck", "own_luck"), [(0.4, 1, 1), (0, 1, 0), (0, 0, 1)])
def test_it_covers_the_mean_of_runs_that_met_the_same_deals(seeds, between_runs, shared_luck, own_luck):
    results = simulated_runs((1000, seeds), between_runs, shared_luck, own_luck)
    assert 0.935 < coverage([across_runs(runs, NO_SCALE) for runs in results], 0, NO_SCALE) < 0.995


@pytest.mark.parametrize("between_runs", [0, 0.3])
def test_twelve_equal_groups_seldom_show_any_difference(between_runs):
    sweeps = simulated_runs((300, 12, 3), between_runs, 0.3, 1)
    differences = [differences_from_first(dict(enumerate(groups)), NO_SCALE).values() for groups in sweeps]
    assert np.mean([any(not each.low <= 0 <= each.high for each in found) for found in differences]) < 0.065


class Drawing(Pairing):
    """Draws its deals' results from a population, and stops by the real rule."""

    def __init__(self, payoffs, options, rng):
        self._population, self._rng, self.options = payoffs, rng, options
        self._roles, self._rounds, self.deals = {}, [], 0

    def _play_up_to(self, deals):
        self._rounds.append(
            self._population[self._rng.integers(len(self._population), size=deals - self.deals)]
        )
        self.deals = deals


@pytest.mark.parametrize("relative_precision", [0.4, 0.15])
@pytest.mark.parametrize("pairing", PAIRINGS[1:], ids=str)
def test_it_still_covers_where_the_games_end_at_a_precision(pairing, relative_precision):
    (payoffs, options), rng = population(*pairing), np.random.default_rng(0)
    draws = [Drawing(payoffs, options, rng) for _ in range(500)]
    for each in draws:
        each.play(10_000, relative_precision * payoffs.mean(axis=1).std())
    assert coverage([each.estimate for each in draws], payoffs.mean(), UNBOUNDED) > 0.925


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (Estimate(0.5, 0.4, 0.6), "+0.500 ± 0.100"),
        (Estimate(0.5, 0.4, 0.55), "+0.500 [+0.400, +0.550]"),
        (Estimate(1, 0.9996, 1), "+1.0000 [+0.9996, +1.0000]"),
        (Estimate(0, -0.0002, 0.0002), "+0.0000 ± 0.0002"),
    ],
)
def test_the_text_shows_width_and_asymmetry(estimate, text):
    assert str(estimate) == text


def test_the_interval_between_groups_is_welchs_where_the_deals_make_no_difference():
    luck = np.random.default_rng(0).normal(size=100_000)
    runs, others = np.add.outer([1.0, 2, 4], luck), np.add.outer([0.0, 0.5, 1, 0.3], luck)
    welch = ttest_ind([1, 2, 4], [0, 0.5, 1, 0.3], equal_var=False).confidence_interval()
    assert between_groups(runs, others, UNBOUNDED)[1:] == pytest.approx(welch, abs=1e-3)
    assert between_groups(runs[:1], others, Scale(-3, 3, 1)) == pytest.approx((0.55, -6, 6))


@pytest.mark.parametrize(("between_runs", "suits_a_group"), [(0.3, 0), (0.01, 1), (0.2, 1)])
def test_it_covers_the_difference_between_groups(between_runs, suits_a_group):
    rng = np.random.default_rng(0)
    results = rng.normal(0, between_runs, (500, 2, 3, 1)) + rng.normal(0, suits_a_group, (500, 2, 1, 30))
    assert 0.93 < coverage([between_groups(*groups, NO_SCALE) for groups in results], 0, NO_SCALE) < 0.99
