import json
from itertools import islice

import pytest
from playing import dealt, finish, play, random_actions, start
from setups import each_game

import cardzoo
from cardzoo.evaluation.review import Reviewer

ENDGAME = {"hands": ["KS QH AH QC JC", "TH JH AD QD JD"], "trump": "D", "points": [43, 26]}


def test_a_mistake_with_nothing_hidden_has_its_exact_cost():
    record = play(start("schnapsen", ENDGAME, rules="standard"), "AH JH").record()
    (mistake,) = cardzoo.review(record, 0).mistakes
    assert (mistake.move, mistake.played, mistake.cost, mistake.cost_margin, mistake.exact) == (
        1,
        "AH",
        2,
        0,
        True,
    )
    assert {each.action: each.value for each in mistake.values} == {
        "KS": 1,
        "JC": 1,
        "QC": 1,
        "QH": -1,
        "AH": -1,
    }
    assert str(mistake) == "Move 1 (deal 1): A♥ cost exactly 2 game points. Better was K♠."


def last_decision(position, move, *, at_six_to_nil):
    """Seat 0's, in a match to 7."""
    three_points = {"hands": ["AH", "JH"], "trump": "D", "points": [60, 0]}
    earlier = [
        {"position": three_points, "actions": "AH JH"},
        {"position": three_points | {"leader": 1}, "actions": "JH AH"},
    ]
    record = {
        "format": "cardzoo-record",
        "version": 1,
        "game": "schnapsen",
        "options": {"rules": "standard", "episode": "match"},
        "deals": [*earlier * at_six_to_nil, {"position": position, "actions": move}],
    }
    return cardzoo.review(cardzoo.Record.from_json(json.dumps(record)), budget=32).decisions[-1]


def test_a_move_that_wins_the_match_by_force_is_no_mistake():
    position = {"hands": ["AH JS", "JH QS"], "trump": "D", "points": [60, 30]}  # AH wins 2, and JS only 1
    level, ahead = (last_decision(position, "JS", at_six_to_nil=each) for each in (False, True))
    assert (ahead.cost, ahead.is_mistake, ahead.exact) == (0, False, True)
    assert [each.value for each in ahead.values] == [1, 1]
    assert (level.is_mistake, level.exact, level.cost_in_words) == (True, False, "about 0.16 payoff points")


def test_playouts_keep_the_score_of_the_match():
    position = {"hands": ["AH JS JD JC QC", "TS QS AD KD TC"], "talon": "TD KS AC JH", "points": [60, 10]}
    values = {each.action: each.value for each in last_decision(position, "AH", at_six_to_nil=True).values}
    assert values["AH"] == 1 and min(values.values()) > 0.4


@pytest.mark.parametrize(
    ("game", "options", "least", "most", "words"),
    [
        ("schnapsen", {"episode": "points", "target": 150}, 0, 1, "The race pays +1"),
        ("dreierschnapsen", {"episode": "match"}, 0, 2, "The match pays +2"),
        ("dreierschnapsen", {}, 2, 384, "winning 10 pays a declarer +20"),
    ],
)
def test_values_are_in_the_unit_that_the_episode_pays(game, options, least, most, words):
    env = dealt(game, options)
    for _, action in zip(range(4), random_actions(env), strict=False):
        env.step(action)
    decision = cardzoo.review(env.record(), budget=8).decisions[0]
    assert least < max(abs(each.value) for each in decision.values) <= most
    assert decision.values[0].value != decision.values[-1].value
    assert decision.unit == "payoff points" and words in decision.unit_meaning


def test_a_solver_that_says_only_who_wins_names_the_win_as_the_cost():
    record = finish(dealt("snip_snap_snorum", {"players": 2}, seed=1)).record()
    costs = {
        each.cost_in_words.split()[-1]
        for seat in range(2)
        for each in cardzoo.review(record, seat, budget=16).mistakes
    }
    assert costs == {"win", "cards"}


def test_the_hidden_cards_play_no_part_so_luck_is_no_mistake():
    def reviewed(other_hand, talon, move):
        position = {"hands": ["AH JS JD", other_hand], "talon": talon, "points": [60, 50]}
        return cardzoo.review(play(start("schnapsen", position), move).record(), budget=64)

    lucky, unlucky = reviewed("QC JC KC", "TS AD AS JH", "JS"), reviewed("TS AD AS", "QC JC KC JH", "JS")
    assert lucky.decisions == unlucky.decisions and lucky.mistakes[0].best == "AH"
    assert 0 < lucky.mistakes[0].cost_margin < lucky.mistakes[0].cost
    sure_win = lucky.mistakes[0].values[0]
    # Every playout won 2, and yet the interval has width.
    assert sure_win.low < sure_win.value == 2 <= sure_win.high <= 3
    assert not reviewed("TS AD AS", "QC JC KC JH", "AH").mistakes


def test_opponents_unlike_the_network_lead_to_no_false_certainty():
    hands = ["AH KD QC AS JH KH", "TH TD TC QS KC AC", "KS TS AD JD QD JC"]
    env = start("dreierschnapsen", {"hands": hands, "talon": "JS QH", "forehand": 2})
    auction = "trump:S bid:normal bid:bettler bid:gang pass pass JS QS bid:zehnergang pass pass"
    record = play(env, f"{auction} TC JC QC KC KS JH AC AD AS TH").record()
    values = {each.action: each.value for each in cardzoo.review(record, 1, budget=64).decisions[-1].values}
    # Who holds the king of hearts, and whether it is guarded, is still open.
    assert -15 < values["TH"] < 15


@each_game
def test_random_play_has_its_mistakes_listed_costliest_first(game):
    record = finish(dealt(game, {}, seed=3)).record()
    result = cardzoo.review(record, 0, budget=64)
    costs = [each.cost for each in result.mistakes]
    assert costs and costs == sorted(costs, reverse=True)
    assert all(record.actions[each.move - 1] == each.played for each in result.decisions)


def test_the_command_reviews_the_evaluated_agents_seat_through_a_match(command, tmp_path):
    cardzoo.evaluate(
        "random", "rule", "schnapsen", deals=2, record=tmp_path, cards=8, episode="match", target=4
    )
    path = next(tmp_path.glob("deal-0000-seat-1-*.json"))
    status, out, _ = command("review", path, "--budget", 16, "--json")
    figures = json.loads(out)
    assert (status, figures["seat"], figures["player"]) == (0, 1, "random-v0")
    assert {each["deal"] for each in figures["decisions"]} >= {1, 2}
    assert command("review", path, "--seat", 0, "--budget", 16)[1].startswith("rule-v0 (seat 0) made ")
    assert "seat must be a whole number from 0 to 1" in command("review", path, "--seat", 2)[2]


def test_the_command_reviews_a_person_who_gave_a_name(command, tmp_path):
    record = finish(dealt("schnapsen", {"cards": 8})).record(["ppo-v2:greedy=true", "Anna"])
    record.save(tmp_path / "game.json")
    assert command("review", tmp_path / "game.json", "--budget", 2)[1].startswith("Anna (seat 1) made ")


def test_a_stopped_review_gives_the_decisions_so_far(command, tmp_path, monkeypatch):
    def until_stopped(reviewer):
        yield from islice(decisions(reviewer), 2)
        raise KeyboardInterrupt

    cardzoo.evaluate("random", "rule", "schnapsen", deals=2, record=tmp_path)
    arguments = "review", next(tmp_path.glob("deal-0000-seat-0-*")), "--budget", 2, "--json"
    whole, decisions = json.loads(command(*arguments)[1]), Reviewer.decisions
    monkeypatch.setattr(Reviewer, "decisions", until_stopped)
    status, out, _ = command(*arguments)
    assert (status, json.loads(out)["decisions"]) == (130, whole["decisions"][:2])


def test_what_is_no_record_is_refused():
    with pytest.raises(cardzoo.CardzooError, match="takes a Record or the path of one"):
        cardzoo.review(3)
