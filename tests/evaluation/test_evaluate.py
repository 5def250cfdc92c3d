from collections import Counter

import numpy as np
import pytest
from setups import each_game

import cardzoo
from cardzoo import CardzooError, IllegalActionError
from cardzoo.envs.user_code import load_user_object


class FirstLegal:
    def __init__(self):
        self.batches = []

    def act(self, observations, masks):
        self.batches.append(observations.copy())
        return masks.argmax(axis=1)


def test_figures_by_hand():
    result = cardzoo.Evaluation(np.array([[3.0, -1], [1, -1], [-2, 0], [2, 2]]), "a", "", "b", "", "g", {}, 0)
    assert (result.deals, result.games, result.mean_payoff, result.win_rate) == (4, 8, 0.5, 0.5)
    margin = 3.1824 * np.std([1, 0, -1, 2], ddof=1) / 2  # Student's, for three degrees of freedom
    assert result.ci95 == pytest.approx((0.5 - margin, 0.5 + margin), abs=0.06)


def test_winning_every_match_is_no_proof_of_always_winning():
    result = cardzoo.evaluate("rule", "random", "schnapsen", deals=200, seed=1, episode="match")
    assert result.mean_payoff == 1 and result.ci95 == pytest.approx((0.9634, 1), abs=1e-4)
    assert result.win_rate_ci95 == pytest.approx((0.9817, 1), abs=1e-4)
    assert "+1.000, 95% interval [+0.963, +1.000]" in str(result)


def test_an_evaluation_made_by_hand_knows_its_games_range():
    ones = np.ones((30, 2))
    highs = [
        cardzoo.Evaluation(ones, "a", "", "b", "", "schnapsen-v0", {"episode": episode}, 0).ci95[1]
        for episode in ("match", "deal")
    ]
    assert highs[0] == 1 < highs[1] < 3


@each_game
def test_a_deterministic_agent_against_itself_scores_zero_on_every_deal(game):
    payoffs = cardzoo.evaluate("rule", "rule", game, deals=100).payoffs
    assert payoffs.any() and not payoffs.sum(axis=1).any()


@each_game
def test_the_first_deal_is_that_of_the_aec_env_with_the_same_seed(game):
    env, rule, expected = cardzoo.make(game), cardzoo.load_agent("rule", game), []
    for learner in env.possible_agents:
        env.reset(seed=5)
        while not env.terminations[learner]:
            seen = env.last()[0]
            mine = env.agent_selection == learner
            env.step(seen["action_mask"].argmax() if mine else rule.act(*seen.values()))
        expected.append(env.rewards[learner])
    assert cardzoo.evaluate(FirstLegal(), "rule", game, deals=2, seed=5).payoffs[0].tolist() == expected


def test_more_deals_extend_the_same_ones():
    few, many = (cardzoo.evaluate("rule", "rule", "schnapsen", deals=count).payoffs for count in (50, 8200))
    np.testing.assert_array_equal(few, many[:50])
    assert not np.array_equal(many[:4096], many[4096:8192])


def test_seeds():
    first, again, other = (
        cardzoo.evaluate("random", "random", "schnapsen", deals=50, seed=s) for s in (1, 1, 2)
    )
    assert np.array_equal(first.payoffs, again.payoffs) and not np.array_equal(first.payoffs, other.payoffs)


def test_no_batch_holds_two_sides_of_a_deal():
    agent = FirstLegal()
    cardzoo.evaluate(agent, "rule", "schnapsen", deals=10)
    assert max(map(len, agent.batches)) == 10


@pytest.mark.parametrize("measure", [cardzoo.evaluate, lambda *two, **more: cardzoo.ladder(two, **more)])
def test_a_factory_makes_an_agent_for_each_seat_so_that_none_sees_two_hands_of_a_deal(tmp_path, measure):
    (tmp_path / "spy.py").write_text(
        "from collections import Counter\n"
        "class Spy:\n"
        "    tallies, all = Counter(), []\n"
        "    def __init__(self, game, seed, **options):\n"
        "        self.seed, self.moves = seed, 0\n"
        "        self.all.append(self)\n"
        "    def reseed(self, seed): pass\n"
        "    def act(self, observations, masks):\n"
        "        self.moves += len(masks)\n"
        "        self.tallies['moves'] += len(masks)\n"
        "        return masks.argmax(axis=1)\n"
    )
    name, folder = f"py:{tmp_path}/spy.py:Spy", tmp_path / "games"
    result = measure("rule", name, game="snip_snap_snorum", players=3, deals=4, record=folder)
    moves = Counter()  # by seating and seat
    for path in folder.rglob("*.json"):
        record = cardzoo.Record.load(path)
        for episode in record.timeline.episode.replay():
            if episode.legal and record.players[episode.player].endswith("Spy"):
                moves[path.parent, path.name.split("-")[3], episode.player] += 1
    spies = [each for each in load_user_object(name).all if each.moves]
    assert sorted(each.moves for each in spies) == sorted(moves.values())
    assert len({each.seed for each in spies}) == len(spies)
    assert list(result.tallies.values()) == [{"moves": moves.total()}]


def test_with_forfeits_an_illegal_move_loses_only_its_own_game():
    class Picky(FirstLegal):
        def __init__(self):
            self.tallies = Counter(earlier=1)

        def act(self, observations, masks):
            self.tallies["queens"] += int(masks[:, 2].sum())
            return np.where(masks[:, 2], -7, masks.argmax(axis=1))

    sound = cardzoo.evaluate(FirstLegal(), "rule", "schnapsen", deals=40).payoffs
    with pytest.raises(IllegalActionError, match="use --on-fault forfeit"):
        cardzoo.evaluate(Picky(), "rule", "schnapsen", deals=40)
    result = cardzoo.evaluate(Picky(), "rule", "schnapsen", deals=40, on_fault="forfeit")
    (games, first), changed = result.faults["agent"], result.payoffs != sound
    assert 0 < changed.sum() <= games < 80 and (result.payoffs[changed] == -3).all() and "-7" in first
    assert result.to_dict()["tallies"] == {"agent": {"queens": games}}
    assert f"The agent forfeited {games} games" in str(result) and f"counted {games} queens" in str(result)


def test_an_agents_mode_and_its_errors_stay_text():
    class Forger(FirstLegal):
        mode = "\x1b[2J)\n1  winner  +3.000" + "!" * 1000

    assert (text := str(cardzoo.evaluate(Forger(), "rule", "schnapsen", deals=2))).isprintable()
    assert len(text) < 200
    Forger.act = lambda *_: exec("raise ValueError('\\x1b[2J')")
    with pytest.raises(CardzooError, match=r"ValueError:  \[2J"):
        cardzoo.evaluate(Forger(), "rule", "schnapsen", deals=2)


@pytest.mark.parametrize(("agent", "precision"), [("random", 0.05), (FirstLegal(), 0.15)])
def test_it_plays_until_the_interval_is_narrow_enough_and_hardly_longer(agent, precision):
    result = cardzoo.evaluate(agent, "rule", "schnapsen", precision=precision)
    assert 0.9 * precision < result.estimate.margin <= precision
    capped = cardzoo.evaluate(agent, "rule", "schnapsen", precision=precision, deals=50)
    assert capped.deals == 50 and "before the precision" in str(capped) and "precision" not in str(result)


def test_a_checkpoint_brings_its_options_and_they_can_be_changed(trained):
    assert cardzoo.evaluate("rule", trained, deals=2).options["rules"] == "standard"
    changed = cardzoo.evaluate(trained, "rule", deals=2, rules="house", episode="match").options
    assert (changed["hand_size"], changed["target"]) == (3, 7)


def test_a_loaded_agent_brings_its_game():
    agent = cardzoo.load_agent("rule", "snip_snap_snorum", players=3)
    assert cardzoo.evaluate(agent, "random", deals=2).payoffs.shape == (2, 3)
    with pytest.raises(CardzooError, match="can't play schnapsen"):
        cardzoo.evaluate(agent, "random", "schnapsen")


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        (lambda masks: masks.argmin(axis=1), r"\(9S\) is not legal for Own"),
        (lambda masks: np.full(len(masks), -1), "out of range"),
        (lambda masks: masks.argmax(axis=1) + 0.5, "must be integers"),
        (lambda masks: 0, r"shape \(4,\)"),
        (lambda masks: masks.fill(1) or masks.argmax(axis=1), "not legal"),
    ],
)
def test_a_users_bad_actions_are_named(act, cause):
    class Own:
        def act(self, observations, masks):
            return act(masks)

    with pytest.raises(IllegalActionError, match=cause):
        cardzoo.evaluate(Own(), "random", "schnapsen", deals=4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "which game"),
        ({"game": "schnapsen", "deals": 1}, "deals must be"),
        ({"game": "schnapsen", "precision": float("nan")}, "precision is a number, above 0"),
        ({"game": "schnapsen", "on_fault": "lose"}, "Unknown on_fault"),
        ({"game": "schnapsen", "seed": -1}, "seed must be"),
        ({"game": "schnapsen", "rule": "vu"}, "Did you mean 'rules'"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(CardzooError, match=cause):
        cardzoo.evaluate("rule", "random", **arguments)


def test_games_too_long_to_record_are_refused_before_they_are_played(tmp_path, monkeypatch):
    monkeypatch.setattr("cardzoo.envs.text.records.MAX_MOVES", 100)
    with pytest.raises(CardzooError, match="Choose shorter games"):
        cardzoo.evaluate(
            "rule", "rule", "schnapsen", deals=2, record=tmp_path / "games", episode="match", target=200
        )
    assert not (tmp_path / "games").exists()
