import pytest
from playing import counted, legal, named, over, play, turn

COUPLE = "KH QH AD / AH JH JD / TC JC QD AS"


def marriages(env):
    return {name for name in legal(env) if name.startswith("marry")}


def scores(env):
    """Seat 0's counted and pending points."""
    return counted(env, "points", 66)[0], counted(env, "pending", 40)[0]


def test_only_the_house_rules_ask_for_a_trick_first(table, rules):
    assert marriages(table(COUPLE, rules)) == (set() if rules == "house" else {"marry:H"})
    assert marriages(table(COUPLE, rules, has_trick=[True, False])) == {"marry:H"}


def test_a_trick_of_nines_is_enough_to_marry_under_the_house_rules(table):
    env = play(table("KH QH 9C / AH JH 9D / TC AS", "house", cards=24), "9C 9D")
    assert marriages(env) == {"marry:H"}


def test_a_marriage_needs_the_king_and_queen_of_one_suit(table, rules):
    assert marriages(table("KH QD AD / QH KD JD / TC AS", rules, points=[10, 0])) == set()


@pytest.mark.parametrize(("suit", "value"), [("S", 40), ("H", 20), ("D", 20), ("C", 20)])
@pytest.mark.parametrize("talon", ["/ TC AS", ""])
def test_a_marriage_is_worth_20_or_40_in_trumps_with_or_without_a_talon(table, rules, suit, value, talon):
    env = play(table(f"K{suit} Q{suit} AD / AH JH JD {talon}", rules, points=[10, 0]), f"marry:{suit}")
    assert turn(env) == 0
    assert scores(env) == ((10, value) if rules == "vu" else (10 + value, 0))


def test_a_marriage_is_allowed_after_a_close(table, closing_rules):
    assert marriages(play(table(COUPLE, closing_rules, points=[10, 0]), "close")) == {"marry:H"}


@pytest.mark.parametrize(
    ("rules", "actions"),
    [("house", "KH QH KD QD JS marry:D exchange close"), ("standard", "KH QH"), ("vu", "KH")],
)
def test_what_may_come_after_a_marriage(table, rules, actions):
    env = table("KH QH KD QD JS / AH JH JD AC TC / JC AS", rules, hand_size=5, points=[10, 0])
    assert legal(play(env, "marry:H")) == named(actions)


@pytest.mark.parametrize(
    ("rules", "actions"), [("house", "KH QH AD close claim"), ("standard", "KH QH claim"), ("vu", "KH claim")]
)
def test_a_claim_may_come_after_a_marriage(table, rules, actions):
    env = table(COUPLE, rules, points=[66, 0], going_out="claim")
    assert legal(play(env, "marry:H")) == named(actions)


def test_the_duty_to_lead_from_a_marriage_lasts_one_lead(table, rules):
    env = play(table(COUPLE, rules, points=[10, 0]), "marry:H KH JH")
    assert legal(env) - {"close"} == named("QH AD TC")


def test_a_couple_kept_in_hand_cannot_marry_again(table):
    env = play(table(COUPLE, "house", points=[10, 0]), "marry:H AD JD")
    assert legal(env) == named("KH QH TC close")


@pytest.mark.parametrize("rules", ["standard", "vu"])
def test_a_marriage_without_a_trick_counts_with_the_first_one(table, rules):
    env = play(table(COUPLE, rules), "marry:H")
    assert scores(env) == (0, 20)
    assert scores(play(env, "KH AH")) == (0, 20)
    assert scores(play(env, "JD AD")) == (33, 0)


def test_under_vu_a_marriage_waits_for_the_next_trick_won_even_after_earlier_ones(table):
    env = play(table(COUPLE, "vu", points=[50, 0]), "marry:H")
    assert not over(env)
    assert scores(play(env, "KH AH")) == (50, 20)
    assert over(play(env, "JD AD"))


def test_under_vu_the_marriages_own_trick_can_make_it_count(table):
    assert scores(play(table(COUPLE, "vu"), "marry:H KH JH")) == (26, 0)


@pytest.mark.parametrize(("rules", "points", "has_trick"), [("vu", 50, True), ("standard", 50, False)])
def test_pending_points_are_no_ground_for_a_claim(table, rules, points, has_trick):
    env = table(COUPLE, rules, points=[points, 0], has_trick=[has_trick, False], going_out="claim")
    assert "claim" not in legal(play(env, "marry:H"))
