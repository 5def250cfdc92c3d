import io
import json
import re
import shutil
import time
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tiny_runs import tiny_config

import cardzoo
from cardzoo.envs.game import find_game
from cardzoo.envs.kernels.cache import cache_folder
from cardzoo.evaluation.entrants import Entrant, Place, seed_groups
from cardzoo.evaluation.intervals import Estimate, Scale, across_runs, widest_scale
from cardzoo.evaluation.ladder_results import draw_ladder
from cardzoo.evaluation.pairing import Faults
from cardzoo.evaluation.standings import Played, Standings


class Lowest:
    def act(self, observation, action_mask):
        return action_mask.argmax(axis=1)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Three seeds of one config, and a run of another."""
    folder = tmp_path_factory.mktemp("runs")
    changes = {"a": {"seed": 1}, "b": {"seed": 2}, "c": {"seed": 3}, "other": {"network": {"hidden": [8]}}}
    return [str(cardzoo.train(tiny_config(**each), folder / name).path) for name, each in changes.items()]


@pytest.mark.parametrize("game", ["schnapsen", "snip_snap_snorum"])
def test_each_cell_is_what_evaluate_gives(game):
    agents = ["random", "rule", Lowest()]
    result = cardzoo.ladder(agents, game, deals=200, seed=3)
    assert result.agents == ("random", "rule", "Lowest") and result.ranking[0] == 1
    for agent, opponent in [(0, 1), (0, 2), (1, 2), (2, 1)]:
        alone = cardzoo.evaluate(agents[agent], agents[opponent], game, deals=200, seed=3)
        assert result.payoff(agent, opponent) == pytest.approx((alone.mean_payoff, *alone.ci95))


def test_ratings_are_the_least_squares_fit():
    result = cardzoo.ladder(["random", "rule", Lowest()], "snip_snap_snorum", deals=100, players=3)
    pairs = [(first, second) for first in range(3) for second in range(3) if first != second]
    differences = [np.eye(3)[first] - np.eye(3)[second] for first, second in pairs]
    fit = np.linalg.lstsq(differences, [result.payoffs[pair] for pair in pairs], rcond=None)[0]
    assert result.ratings == pytest.approx(fit)


def test_the_ratings_interval_is_as_wide_as_they_vary():
    ladders = [
        cardzoo.ladder(["random", "rule", Lowest()], "schnapsen", deals=50, seed=n) for n in range(100)
    ]
    truth = np.mean([each.ratings[0] for each in ladders])
    assert 88 <= sum(each.rating(0).low < truth < each.rating(0).high for each in ladders) <= 99


def test_a_lopsided_ladder_stays_within_what_is_possible():
    result = cardzoo.ladder(["rule", "random"], "schnapsen", deals=200, seed=1, episode="match")
    assert (str(result.payoff(0, 1)), str(result.payoff(1, 0))) == (
        "+1.000 [+0.963, +1.000]",
        "-1.000 [-1.000, -0.963]",
    )
    assert str(result.rating(0)) == "+0.500 [+0.482, +0.500]"


def test_seeds_of_one_config_are_pooled_and_nothing_else(runs, tmp_path):
    same_seed = shutil.copytree(runs[0], tmp_path / "copy")
    result = cardzoo.ladder([*runs, same_seed, f"{runs[1]}:greedy=true", "rule"], deals=20)
    (group,) = result.seed_groups
    assert group.agents == tuple(runs[:3])
    alone = [cardzoo.evaluate(run, "rule", deals=20) for run in runs[:3]]
    by_deal = np.array([each.payoffs.mean(axis=1) for each in alone])
    assert group.payoffs["rule"] == pytest.approx(
        across_runs(by_deal, widest_scale([each.scale for each in alone]))
    )
    assert set(group.payoffs) == {runs[3], f"{runs[1]}:greedy=true", "rule"}


def test_recipes_are_named_by_what_differs_and_drawn_apart(runs):
    agents = [*runs[:2], *(f"{run}:greedy=true" for run in runs[:2]), f"narrow={runs[3]}"]
    result = cardzoo.ladder(agents, deals=10, checkpoints=True)
    names = ["network.hidden=[32]", "network.hidden=[32] greedy=true"]
    assert [group["name"] for group in result.to_dict()["seed_groups"]] == [names[0]] * 2 + [names[1]] * 2
    assert result.agents[-1] == "narrow@4096"
    plain, greedy = (group.rating.mean for group in result.seed_groups[1::2])
    assert list(result.differences) == names[1:] and f"from {names[0]}," in str(result)
    assert result.differences[names[1]].mean == pytest.approx(greedy - plain)
    picture = draw_ladder(result, "svg").decode()
    assert all(f"{name} -->" in picture for name in [*names, "narrow"])
    assert len(set(re.findall(r"fill: (#\w+); fill-opacity: 0.15", picture))) == 3


def test_a_run_from_before_a_key_existed_has_its_default(runs, tmp_path):
    older = shutil.copytree(runs[1], tmp_path / "older")
    config = (older / "config.yaml").read_text()
    (older / "config.yaml").write_text(re.sub(r"  magnet.*\n", "", config))
    assert "magnet" in config and len(cardzoo.ladder([runs[0], older], deals=2).seed_groups) == 1


def test_entrants_have_names_and_other_equals_signs_keep_their_meaning(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(runs[0], "lr=rule")
    agents = ["lr=rule", "lr=rule:greedy=true", "Zoë K=lr=rule:greedy=true", "ppo:greedy=true", "x = rule"]
    result = cardzoo.ladder(agents, deals=2)
    assert result.agents == (*agents[:2], "Zoë K", "ppo:greedy=true", "x")
    assert result.modes == ("sampled", "greedy", "greedy", "greedy", "deterministic")
    assert cardzoo.ladder({"a": "rule", "b": Lowest()}, "schnapsen", deals=2).agents == ("a", "b")


def test_checkpoints_are_pooled_stage_by_stage(runs):
    result = cardzoo.ladder(["rule", *runs[:2]], deals=10, checkpoints=True)
    assert [group.agents for group in result.seed_groups] == [
        (f"{runs[0]}@{steps}", f"{runs[1]}@{steps}") for steps in (2048, 4096)
    ]


def test_seeds_are_pooled_only_at_like_steps():
    steps = {"a": [1000, 1500, 2000, 2100], "b": [1010, 2020, 2110], "stopped early": [400]}
    places = [Place({}, run, run, run, each) for run in steps for each in steps[run]]
    pooled = [[places[index].steps for index in group] for group in seed_groups(places)]
    assert pooled == [[1000, 1010], [2000, 2020], [2100, 2110]]


def test_a_runs_config_is_never_a_way_to_run_code(runs, tmp_path):
    folder = shutil.copytree(runs[0], tmp_path / "sent")
    (tmp_path / "game.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.yaml").write_text(f"game: py:{tmp_path}/game.py:GAME")
    assert cardzoo.ladder([folder, "rule"], deals=2).game == "schnapsen-v0"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["run_12:30_lr=0.01", "x:greedy=true", "ppo"])
def test_a_folder_may_look_like_a_name_with_settings(runs, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(runs[0], name)
    odd, plain = (
        cardzoo.ladder([Path(folder), f"{tmp_path / folder}:greedy=true", "rule"], deals=10, checkpoints=True)
        for folder in (name, runs[0])
    )
    assert odd.modes == ("sampled", "sampled", "greedy", "greedy", "deterministic")
    np.testing.assert_array_equal(odd.payoffs, plain.payoffs)


def test_a_plot_goes_to_the_home_folder_and_replaces_no_file(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CARDZOO_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    arguments = ["ladder", "rule", "random", "--game", "schnapsen", "--deals", 5, "--plot=~/ladder.svg"]
    assert command(*arguments)[0] == 0 and "<svg" in (tmp_path / "ladder.svg").read_text()
    (tmp_path / "ladder.svg").write_text("old")
    status, out, err = command(*arguments)
    assert (status, out) == (1, "") and f"{tmp_path / 'ladder.svg'} exists already" in err
    assert (tmp_path / "ladder.svg").read_text() == "old"


def test_the_picture_of_many_agents_grows_only_in_height():
    ladder = cardzoo.ladder(["rule"] * 20, "schnapsen", deals=2)
    assert Image.open(io.BytesIO(draw_ladder(ladder))).size == (1470, 980)


def test_an_agent_may_enter_twice_and_no_two_have_one_name():
    result = cardzoo.ladder(["A=rule", "A=rule", "A #1=rule"], "schnapsen", deals=20)
    assert result.agents == ("A #2", "A #3", "A #1") and not result.ratings.any()


def test_a_crash_names_the_entrant():
    class Frail:
        def act(self, observations, masks):
            return 1 / 0

    with pytest.raises(
        cardzoo.CardzooError, match=r"Ada, against Ben: Frail's act\(\) failed at .*test_ladder"
    ):
        cardzoo.ladder({"Ben": Lowest(), "Ada": Frail()}, "schnapsen", deals=2)


def test_an_agent_that_hangs_is_named_meanwhile(caplog, monkeypatch):
    class Sleepy(Lowest):
        def act(self, observations, masks):
            while "Waiting for" not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.01)
            return super().act(observations, masks)

    deadline = time.monotonic() + 120  # so that a missing message fails the test, and doesn't hang it
    monkeypatch.setattr("cardzoo.evaluation.pairing.LONG_WAIT_SECONDS", 0.5)
    cardzoo.ladder({"Ben": Lowest(), "Ada": Sleepy()}, "schnapsen", deals=2)
    assert caplog.messages == ["Waiting for Ada to move."]


def test_equal_agents_are_seldom_shown_to_differ():
    options, rng = find_game("schnapsen").parse_options({}), np.random.default_rng(0)
    false_findings = 0
    for _ in range(100):
        standings = Standings([Entrant(None, str(each)) for each in range(8)], options)
        for pair in combinations(range(8), 2):
            won, scale = rng.normal(size=100), Scale(-9, 9, 1)
            standings.add(
                pair, Played(won, Estimate(won.mean(), -1, 1), scale, 200, [Faults()] * 2, [{}] * 2)
            )
        result = standings.ladder(game="", seed=0, precision=None, on_fault="stop", move_timeout=None)
        false_findings += any(result.behind(each).low > 0 for each in range(8))
    assert false_findings <= 8
    duel = cardzoo.ladder(["random", "rule"], "schnapsen", deals=4)
    assert duel.behind(0) == pytest.approx(duel.payoff(1, 0))


def test_each_pair_plays_until_its_interval_is_narrow_enough():
    result = cardzoo.ladder(["random", "rule", "rule"], "schnapsen", precision=0.1)
    assert result.deals_by_pair[1, 2] < 120 < result.deals_by_pair[0, 1] == result.deals
    assert all(0.07 < result.payoff(*pair).margin <= 0.1 for pair in [(0, 1), (1, 2)])
    assert result.rating(0) == pytest.approx([each * 2 / 3 for each in result.payoff(0, 1)], abs=0.002)


@pytest.mark.parametrize("more", [[], ["--checkpoints"]])
def test_the_command(command, runs, tmp_path, more):
    arguments = ["ladder", "rule", *runs[:2], "--deals", 10, *more]
    status, out, _ = command(*arguments, "--json", "--plot", tmp_path / "new" / "ladder.png")
    result = json.loads(out)
    assert status == 0 and len(result["seed_groups"]) == 1 + len(more)
    assert len(Image.open(tmp_path / "new" / "ladder.png").getcolors(2**24)) > 50
    text = command(*arguments)[1]
    assert f"{result['ratings'][0]:+.3f} " in text and "across runs" in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rule"], "number of agents"),
        (["rule"] * 201, "200 at most"),
        (["rule"] * 200 + ["--deals", 20_000], "deals must be a whole number from 2 to 12,562"),
        (["rule", "rando"], "Did you mean 'random'"),
        (["rule", "random", "--checkpoints"], "none of the agents is a run folder"),
        (["rule", "random", "--jobs", 0], "jobs must be"),
        (["rule", "random", "--on-fault", "forfiet"], "Did you mean 'forfeit'"),
        (["rule", "random", "--move-timeout", "nan"], "in seconds"),
        (["rule", "runs/lr=1"], "no checkpoint or run folder at runs/lr=1"),
        (["rule", " =random"], "one line of text"),
        (["rule", "random", "--plot", "ladder.txt"], ".png"),
        (["rule", "random", "-o", "deals=3"], "Unknown schnapsen option"),
    ],
)
def test_mistakes(command, arguments, cause):
    status, out, err = command("ladder", *arguments, "--game", "schnapsen")
    assert (status, out) == (1, "") and cause in err
