import json

import numpy as np
import pytest
from playing import dealt, finish, play, start
from tiny_runs import ROOT

import cardzoo
from cardzoo.evaluation import rate as rating

SMALL = {"cards": 10, "rules": "standard"}


def recorded(folder, player, opponent, game="schnapsen", deals=10, **options):
    return cardzoo.evaluate(player, opponent, game, deals=deals, record=folder, **options)


@pytest.mark.parametrize(("player", "opponent"), [("random", "rule"), ("rule", "random")])
def test_it_finds_the_mean_of_a_long_evaluation_from_the_fewest_worlds(tmp_path, player, opponent):
    """With `rule` as the reference, so that it is quick. Two worlds would show any bias of the sampling."""
    played = recorded(tmp_path, player, opponent, deals=150, **SMALL)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(rating, "strongest_agent", lambda *_: "random" if player == "rule" else "rule")
        result = cardzoo.rate(tmp_path, player=player, opponent=opponent, budget=2)
    truth = cardzoo.evaluate(player, opponent, "schnapsen", deals=50_000, seed=1, **SMALL).mean_payoff
    assert result.ci95[0] < truth < result.ci95[1] < result.ci95[0] + 0.6
    assert result.games == 300 and result.plain.mean == pytest.approx(played.mean_payoff)
    assert result.plain.margin == pytest.approx(played.estimate.margin, rel=0.1)


@pytest.mark.slow
def test_a_good_player_is_rated_far_more_closely_than_by_its_payoffs(tmp_path):
    recorded(tmp_path, "ppo-v2", "rule", deals=8, **SMALL)
    ratings = [cardzoo.rate(path, opponent="rule", budget=8) for path in tmp_path.glob("*.json")]
    rated, plain = np.array([[each.by_game[0], each.plain.mean] for each in ratings]).T
    truth = cardzoo.evaluate("ppo-v2", "rule", "schnapsen", deals=1000, **SMALL).mean_payoff
    assert rated.var() < plain.var() / 4 and rated.mean() == pytest.approx(truth, abs=0.3)


def test_it_rates_kuhn_poker_whose_deals_recur_and_whose_pasts_cannot_be_sampled(tmp_path, own_registry):
    kuhn = f"py:{ROOT / 'examples/kuhn_poker/kuhn_poker.py'}:GAME"
    recorded(tmp_path, "random", "rule", kuhn, deals=300)
    low, high = cardzoo.rate(tmp_path, opponent="rule", budget=16).ci95
    assert low < cardzoo.evaluate("random", "rule", kuhn, deals=100_000).mean_payoff < high < low + 0.25


@pytest.mark.parametrize(
    ("game", "options"),
    [("dreierschnapsen", {}), ("snip_snap_snorum", {}), ("schnapsen", {"episode": "match", "target": 3})],
)
def test_the_command_rates_every_game_and_repeats_itself(command, tmp_path, game, options):
    played = recorded(tmp_path, "rule", "random", game, deals=2, **options)
    arguments = "rate", tmp_path, "--opponent", "random", "--budget", 2
    status, out, _ = command(*arguments, "--json")
    figures = json.loads(out)
    assert (status, figures["player"], figures["games"]) == (0, "rule-v0", played.games)
    assert figures["plain_mean_payoff"] == pytest.approx(played.mean_payoff)
    assert f"mean payoff {figures['mean_payoff']:+.3f}" in command(*arguments, "--player", "Rule")[1]


@pytest.mark.parametrize(
    ("played", "named", "words"),
    [
        ("random", "rule", r"didn't play like rule-v0 .* in .*deal-.*, as at move \d"),
        ("rule", "random", "didn't play like random-v0"),
        ("rule", "ppo-v2", "didn't play like ppo-v2"),
        ("ppo-v1:greedy=true", "ppo-v1", "name it with :greedy=true"),
        ("ppo-v1", "ppo-v1:greedy=true", "name it without :greedy=true"),
        ("rule", "search-v1", "doesn't say how likely"),
    ],
)
def test_records_against_another_opponent_are_refused(tmp_path, played, named, words):
    recorded(tmp_path, "random", played, deals=20, rules="standard")
    with pytest.raises(cardzoo.CardzooError, match=words):
        cardzoo.rate(tmp_path, opponent=named)


def test_a_file_that_is_named_twice_is_one_game(tmp_path):
    recorded(tmp_path, "rule", "rule", deals=2, **SMALL)
    assert cardzoo.rate([tmp_path, *tmp_path.glob("*.json")], opponent="rule", budget=2).games == 4


def test_a_stop_leaves_the_rating_so_far(tmp_path, monkeypatch):
    recorded(tmp_path, "rule", "rule", deals=5, **SMALL)
    figures = iter([5.0] * 5)

    def until_stopped(*_):
        if (figure := next(figures, None)) is None:
            raise KeyboardInterrupt
        return figure

    monkeypatch.setattr(rating._Rater, "expected_payoff", until_stopped)
    with pytest.raises(KeyboardInterrupt) as stop:
        cardzoo.rate(tmp_path, opponent="rule")
    assert stop.value.result.by_game == (5,) * 4 and stop.value.result.mean_payoff == 3  # no game pays more


def test_what_cannot_be_rated_is_named(tmp_path):
    def game(players=("human", "random"), **options):
        return finish(dealt("schnapsen", options)).record(players)

    endgame = start("schnapsen", {"hands": ["AH", "JH"], "trump": "D", "points": [60, 50]})
    for records, arguments, words in [
        (tmp_path, {}, "no records"),
        ([3], {}, "takes Records"),
        ([game(), game(rules="vu")], {}, "record 2 has another game or other options than record 1"),
        (dealt("schnapsen", {}).record(["human", "random"]), {}, "is unfinished"),
        (play(endgame, "AH JH").record(["human", "random"]), {}, "begins at a position"),
        (game(episode="match", target=300), {}, "the limit for a rating is 1,000"),
        (game(["Ann", "Bo"]), {}, "Say who is to be rated"),
        (game(), {"player": "Ann"}, "no seat for 'Ann'. Its players are"),
        (game(["Ann", "Ann"]), {"player": "ann"}, "several seats"),
    ]:
        with pytest.raises(cardzoo.CardzooError, match=words):
            cardzoo.rate(records, opponent="random", **arguments)
