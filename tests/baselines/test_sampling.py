"""`cardzoo.sample_states`."""

from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from playing import dealt, play, start
from setups import all_setups, each_game, main_setups

import cardzoo
from cardzoo.envs.episode import Episode
from cardzoo.envs.sampling import sample_worlds_with_pasts


def mid_game(game, options, count=60, steps=25):
    """Moments from all over a deal, with few high bids or closes."""
    batch, rng = cardzoo.make_batch(game, count, seed=1, history=True, **options), np.random.default_rng(0)
    step, names = batch.reset(), batch.action_names
    bias = np.array([0.05 if name.startswith(("bid", "close")) else 1 for name in names])
    for _ in range(steps):
        step = batch.step((step.action_mask * rng.random(step.action_mask.shape) * bias).argmax(axis=1))
        yield step, batch.history()


@all_setups
def test_sampled_states_show_the_observation_and_the_history(game, options):
    for step, history in mid_game(game, options, count=20, steps=30):
        states = cardzoo.sample_states(game, step.observation, history=history, worlds=2, seed=0, **options)
        assert np.array_equal(states.history(), history.repeat(2, axis=0))
        assert all(np.array_equal(states.observe()[field], step[field].repeat(2, axis=0)) for field in (0, 1))


@main_setups
def test_a_sampled_past_replays_to_the_history_in_an_episode_of_its_own(game, options):
    *_, (step, history) = mid_game(game, options, count=12, steps=14)
    env = cardzoo.make(game, **options)
    games, pasts = sample_worlds_with_pasts(
        env.game, env.options, step.observation, history, 1, np.random.default_rng(0)
    )
    for row, actions in enumerate(pasts.actions.tolist()):
        episode = Episode(env.game, env.options, pasts.openings.take([row]))
        for action in (each for each in actions if each >= 0):
            assert episode.legal >> action & 1
            episode.step(action)
        assert np.array_equal(episode.history(episode.player), history[row])
        assert np.array_equal(episode.observe_table(), games.observe_whole_tables("seat_0")[row])


@each_game
@pytest.mark.parametrize("given", [(), ("history",), ("history", "policy")])
def test_rows_come_in_order_differ_and_follow_the_seed(game, given):
    *_, (step, history) = mid_game(game, {}, count=5, steps=3)
    extra = {key: value for key, value in (("history", history), ("policy", "random")) if key in given}
    one, again, other = (
        cardzoo.sample_states(game, step.observation, worlds=8, seed=seed, **extra) for seed in (0, 0, 1)
    )
    assert np.array_equal(one.observe().observation, step.observation.repeat(8, axis=0))
    assert np.array_equal(one.state(), again.state()) and not np.array_equal(one.state(), other.state())
    assert len(np.unique(one.state(), axis=0)) > 30


@pytest.mark.parametrize(
    ("game", "position", "moves", "options"),
    [
        ("schnapsen", {"hands": ["AH JC", "TH AS"], "trump": "S", "points": [20, 10]}, "AH TH", {}),
        (
            "schnapsen",
            {"hands": ["KS QS AH", "JS TH JH"], "talon": "AD TD KD QD", "has_trick": [True, True]},
            "marry:S KS JS",
            {},
        ),
        (
            "schnapsen",
            {"hands": ["AH JC", "TH AS QD"], "talon": "KD JH", "led": "KC", "points": [20, 0]},
            "QD",
            {},
        ),
        (
            "schnapsen",
            {"hands": ["AH JC", "TH AS"], "talon": "KD JH", "closed_by": 0, "points": [9, 5]},
            "JC",
            {},
        ),
        (
            "snip_snap_snorum",
            {"hands": ["AS 2C", "6H 3D", "9C 4D"], "led": "5H"},
            "6H",
            {"players": 3, "auto_follow": False},
        ),
        (
            "dreierschnapsen",
            {
                "hands": ["AS KH QH", "TS JH JD", "KS AD TD"],
                "trump": "S",
                "contract": "normal",
                "points": [10, 5],
                "leader": 0,
            },
            "AS TS KS marry:H KH",
            {},
        ),
    ],
)
def test_games_that_began_at_a_position_can_be_sampled_with_their_history(game, position, moves, options):
    seen = play(start(game, position, history=True, **options), moves).last()[0]
    states = cardzoo.sample_states(game, seen["observation"], history=seen["history"], worlds=20, **options)
    assert (states.history() == seen["history"]).all()


class Leaning:
    """Prefers low cards the more aces it holds, so its moves tell of the cards that it held at the time."""

    def probabilities(self, observations, masks):
        aces = observations[:, 4:28][:, 5::6].sum(axis=1, keepdims=True)
        weights = masks * np.exp(-0.3 * (aces - 0.5) * np.arange(masks.shape[1]))
        return weights / weights.sum(axis=1, keepdims=True)

    def act(self, observations, masks):
        return self.probabilities(observations, masks).argmax(axis=1)


@pytest.mark.parametrize("policy", [None, Leaning()], ids=["uniform", "weighted"])
def test_samples_match_the_posterior_over_every_deal(policy):
    """All 10-card deals with this hand and face-up card are played, and kept if they give the history."""
    hand, face_up, rest = "JS KS AS", "JH", ["QS", "TS", "QH", "KH", "TH", "AH"]

    def played(other, talon):
        env, chance = (
            start(
                "schnapsen",
                {"hands": [hand, list(other)], "talon": [*talon, face_up]},
                cards=10,
                history=True,
            ),
            1,
        )
        for action in map(env.action_index, ["JS", "QS", "KH"]):
            seen = env.last()[0]
            if not seen["action_mask"][action]:
                return None, 0
            if policy and env.agent_selection == "player_1":
                chance *= policy.probabilities(seen["observation"][None], seen["action_mask"][None])[
                    0, action
                ]
            env.step(action)
        return env, chance

    seen, exact = played(["QS", "KH", "AH"], ["TS", "TH", "QH"])[0].last()[0], Counter()
    for other in combinations(rest, 3):
        for talon in permutations(sorted(set(rest) - set(other))):
            env, chance = played(other, talon)
            if env and np.array_equal(env.observe("player_0")["history"], seen["history"]):
                exact[env.state().tobytes()] += chance
    states = cardzoo.sample_states(
        "schnapsen",
        seen["observation"],
        history=seen["history"],
        policy=policy,
        worlds=6000,
        seed=0,
        cards=10,
    )
    found = Counter(row.tobytes() for row in states.state())
    shares = np.array([[exact[key] / exact.total(), found[key] / 6000] for key in exact])
    assert found.keys() <= exact.keys() and len(exact) == 3
    assert abs(shares[:, 0] - shares[:, 1]).max() < 0.02
    assert (np.ptp(shares[:, 0]) > 0.1) == (policy is not None)


def test_forehands_call_makes_its_suit_likelier_in_its_hand():
    """The called suit was among its first three cards, which the observation alone doesn't weigh."""
    hands = ["AS KH QH JH AH TH", "KD QD JD AD TD JC", "TS KS QS AC TC KC"]
    env = play(start("dreierschnapsen", {"hands": hands}, history=True), "trump:S bid:normal")
    seen = env.last()[0]
    states = cardzoo.sample_states(
        "dreierschnapsen", seen["observation"], history=seen["history"], worlds=20_000, seed=0
    )
    spades = states.state()[:, env.state_layout["hand"]][:, :5].sum(axis=1)
    # Five spades among 14 unseen cards: the first three given at least one, and three of the other 11.
    first = 3 * 5 / 14 / (1 - (9 * 8 * 7) / (14 * 13 * 12))
    assert spades.mean() == pytest.approx(first + 3 * (5 - first) / 11, abs=0.02)


def test_moves_that_the_policy_would_never_make_are_refused_unless_some_are_random(monkeypatch):
    class Lowest:
        def act(self, observations, masks):
            return masks.argmax(axis=1)

    monkeypatch.setattr("cardzoo.baselines.sampling.MAX_CANDIDATES", 5000)
    position = {"hands": ["AC JS QS", "AS TS KH"], "talon": "AD TD QC AH"}
    seen = play(start("schnapsen", position, history=True), "close AC").last()[0]
    with pytest.raises(cardzoo.CardzooError, match=r"only about 0 fit .* as with epsilon=0.01"):
        cardzoo.sample_states("schnapsen", seen, policy=Lowest(), worlds=50)
    states = cardzoo.sample_states("schnapsen", seen, policy=Lowest(), worlds=50, epsilon=0.01)
    assert len(states) == 50 and len(np.unique(states.state(), axis=0)) > 3


@pytest.mark.slow
def test_candidates_are_drawn_until_enough_fit_a_deterministic_policy():
    batch, rule = (
        cardzoo.make_batch("dreierschnapsen", 12, seed=0, history=True),
        cardzoo.load_agent("rule", "dreierschnapsen"),
    )
    step = batch.reset()
    for _ in range(12):
        step = batch.step(rule.act(step.observation, step.action_mask))
    states = cardzoo.sample_states(
        "dreierschnapsen", step.observation, history=batch.history(), policy=rule, worlds=16, seed=0
    )
    assert min(len(np.unique(each, axis=0)) for each in states.state().reshape(12, 16, -1)) >= 3


@each_game
def test_any_history_is_refused_or_given_back(game):
    rng, refused = np.random.default_rng(0), 0
    for step, histories in mid_game(game, {}, count=8):
        for observation, history in zip(step.observation, histories, strict=True):
            row = rng.integers(np.count_nonzero(history[:, 0]) + 1)
            history[row] = rng.integers([1, 0, 0], [10, 2, 21])
            try:
                states = cardzoo.sample_states(game, observation, history=history, seed=0)
            except cardzoo.CardzooError:
                refused += 1
            else:
                assert np.array_equal(states.history()[0], history)
    assert refused > 150


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda seen, other: {"history": other["history"]}, "both the observation and the history in row 0"),
        (lambda seen, other: {"history": np.stack([seen["history"]] * 2)}, "1 observations, but 2 histories"),
        (lambda seen, other: {"policy": "rule"}, "policy needs history"),
        (lambda seen, other: {"worlds": 10**12}, "worlds must be .* to 4,?194,?304"),
        (lambda seen, other: {"worlds": 0}, "worlds must be"),
        (lambda seen, other: {"epsilon": -1}, "epsilon must be"),
        (lambda seen, other: {"world": 3}, "Did you mean 'worlds'"),
        (lambda seen, other: {"rules": "standard"}, "fits the observation in row 0"),
    ],
)
def test_mistakes_are_named(arguments, message):
    seen, other = (dealt("schnapsen", {}, seed, history=True).last()[0] for seed in (0, 1))
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.sample_states("schnapsen", seen["observation"], **arguments(seen, other))


def test_probabilities_that_are_none_are_refused():
    class Broken(Leaning):
        def probabilities(self, observations, masks):
            return np.full(masks.shape, np.nan)

    seen = play(dealt("schnapsen", {}, history=True), "close")
    seen.step(seen.last()[0]["action_mask"].argmax())
    with pytest.raises(cardzoo.CardzooError, match="must be 0 or more, and add up to 1"):
        cardzoo.sample_states("schnapsen", seen.last()[0], policy=Broken())
