import pytest
from playing import cards_in, counted, dealt, finish, payoffs, play, start

import cardzoo


@pytest.mark.parametrize(("cards", "ranks"), [(8, "AKQJ"), (10, "ATKQJ")])
@pytest.mark.parametrize("rules", ["house", "standard", "vu"])
def test_the_pack_has_two_suits_and_hands_of_three(cards, ranks, rules):
    env = dealt("schnapsen", {"cards": str(cards), "rules": rules})
    hand, *rest = (cards_in(env, 0, group) for group in ("hand", "unseen", "face_up"))
    assert len(hand) == 3 and hand.union(*rest) == {rank + suit for rank in ranks for suit in "SH"}
    assert env.observation_space("player_0") == cardzoo.make("schnapsen").observation_space("player_0")
    record = finish(env).record()
    assert cardzoo.Record.from_json(record.to_json()).payoffs == payoffs(env)


@pytest.mark.parametrize(("cards", "talon", "points"), [(8, "QH AH", 39), (10, "TS TH QH AH", 26)])
def test_cards_count_more_and_a_marriage_the_same(cards, talon, points):
    env = play(start("schnapsen", {"hands": ["AS KS QS", "JS JH KH"], "talon": talon}, cards=cards), "AS JS")
    assert counted(env, "points", 66) == [points, 0]
    assert counted(play(env, "marry:S"), "points", 66) == [points + 20, 0]


def test_the_solver_and_the_rule_agent_count_them_so_too():
    position = {"hands": ["KH JS", "AH QH"], "trump": "S", "points": [40, 22], "led": None}
    env = play(start("schnapsen", position, cards=8), "KH")
    assert cardzoo.solve(env) == {"AH": 2}  # 45 more points go out, where 15 would not
    position = {"hands": ["KS QS", "AH JH QH"], "talon": "AS KH", "led": "JS", "points": [5, 30]}
    seen = start("schnapsen", position, cards=8).last()[0]
    action = cardzoo.load_agent("rule", "schnapsen", cards=8).act(seen["observation"], seen["action_mask"])
    assert env.action_names[action] == "AH"  # it goes out with the ace, and would otherwise keep it


def test_mistakes():
    with pytest.raises(cardzoo.CardzooError, match="With cards=8 the option 'hand_size' is 3, not 5"):
        cardzoo.make("schnapsen", cards=8, hand_size=5)
    with pytest.raises(cardzoo.CardzooError, match="TS: not among the 8 cards"):
        start("schnapsen", {"hands": ["TS", "AH"], "trump": "S"}, cards=8)
    with pytest.raises(cardzoo.CardzooError, match="the pack has no clubs"):
        start("schnapsen", {"hands": ["AS", "AH"], "trump": "C"}, cards=8)
