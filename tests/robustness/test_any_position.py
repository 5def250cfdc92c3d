"""Any position is refused with a reason, or gives those cards and a game that keeps the invariants."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playing import dealt, payoffs, random_actions, snapshot, start
from robustness.fuzzing import junk, seeded
from setups import main_setups

from cardzoo import CardzooError
from cardzoo.envs.dreierschnapsen.spec import CONTRACTS

SYMBOLS = dict(zip("SHDC", "♠♥♦♣", strict=True))
SPELLINGS = [
    str.lower,
    lambda card: card[0].replace("T", "10") + SYMBOLS[card[1]],
    lambda card: f"{SYMBOLS[card[1]]}\ufe0f{card[0]}",
]
seats, counts = st.integers(0, 2), st.integers(0, 3)
points = st.sampled_from([0, 0, 0, 20, 33, 65, 66, 120, 220])
OTHER_KEYS = {
    "schnapsen": {
        "points": st.tuples(points, points),
        "has_trick": st.tuples(st.booleans(), st.booleans()),
        "closed_by": st.integers(0, 1),
        "points_at_close": points,
    },
    "dreierschnapsen": {
        "forehand": seats,
        "declarer": seats,
        "doubling": st.sampled_from([1, 2, 4, 8]),
        "points": st.tuples(points, points),
        "tricks": st.tuples(counts, counts),
        "score": st.tuples(counts, counts, points),
    },
}


def hands_of(env):
    return [set(area.piles["hand"].cards) for area in env.episode.view(None).seats]


def piles_of(env):
    view = env.episode.view(None)
    return [pile.cards for area in (view.middle, *view.seats) for pile in area.piles.values()]


@st.composite
def plausible_positions(draw, env):
    """Near enough to possible ones that a good share is accepted."""
    deck = sorted(card for pile in piles_of(env) for card in pile)
    draw(st.randoms(use_true_random=True)).shuffle(deck)
    name, full = env.game.name, 6 if env.game.name == "dreierschnapsen" else len(hands_of(env)[-1])
    size = draw(st.just(full) | st.integers(1, full))
    position = {"hands": [[deck.pop() for _ in range(size)] for _ in env.possible_agents]}
    if name == "schnapsen":
        position["talon"] = deck[: 2 * draw(st.integers(0, 9))]
    if name == "dreierschnapsen" and draw(counts):
        position["contract"] = draw(st.sampled_from(list(CONTRACTS)))
    if name in OTHER_KEYS and not position.get("talon") and draw(counts):
        position["trump"] = draw(st.sampled_from("SHDC"))
    others = OTHER_KEYS.get(name, {}) | {"leader": seats}
    return position | {
        key: draw(others[key]) for key in draw(st.lists(st.sampled_from(list(others)), max_size=3))
    }


def accepted(env, position):
    before = snapshot(env)
    try:
        env.reset(seed=0, options={"position": position})
    except CardzooError:
        assert snapshot(env) == before
        return False
    return True


def assert_plays_to_a_fair_end(env):
    deck = sorted(card for pile in piles_of(env) for card in pile)
    assert len(set(deck)) == len(deck)
    for steps, action in enumerate(random_actions(env)):
        env.step(action)
        state = env.state()
        assert steps < 10_000 and 0 <= state.min() <= state.max() <= 1
    assert sorted(card for pile in piles_of(env) for card in pile) == deck
    assert sum(payoffs(env)) == 0 and min(payoffs(env)) >= -env.options.worst_loss()
    assert "over, paying" in env.text()


@main_setups
def test_plausible_positions(game, options):
    outcomes = []

    @seeded(30)
    @given(plausible_positions(dealt(game, options)), st.sampled_from(SPELLINGS))
    def check(position, spell):
        outcomes.append(accepted(env := dealt(game, options), position))
        if outcomes[-1]:
            for held, named in zip(hands_of(env), position["hands"], strict=True):
                assert held in (set(named), set(named[:3]))  # three, before trumps are called
            respelt = position | {"hands": [", ".join(map(spell, hand)) for hand in position["hands"]]}
            assert snapshot(start(game, respelt, **options)) == snapshot(env)
            assert_plays_to_a_fair_end(env)

    check()
    assert any(outcomes)


@pytest.mark.parametrize("game", ["snip_snap_snorum", *OTHER_KEYS])
def test_positions_with_junk_in_them(game):
    keys = ["hands", "leader", "talon", "trump", "contract", *OTHER_KEYS.get(game, {}), 1]

    @seeded(100)
    @given(plausible_positions(dealt(game, {})), st.sampled_from([*keys, "a hand", "a card"]), junk)
    def check(position, place, value):
        if place == "a hand":
            position["hands"][0] = value
        elif place == "a card":
            position["hands"][0][0] = value
        else:
            position[place] = value
        if accepted(env := dealt(game, {}), position):
            assert_plays_to_a_fair_end(env)

    check()


def test_a_set_serves_as_a_hand_but_not_where_order_counts():
    position = {"hands": [{"AS", "KH", "JD"}, "10♠; Q♥; K♦"], "talon": ["AC", "JH"]}
    assert hands_of(start("schnapsen", position)) == [{"AS", "KH", "JD"}, {"TS", "QH", "KD"}]
    for key, value in [("talon", {"AC", "JH"}), ("points", {0, 20}), ("hands", iter(position["hands"]))]:
        with pytest.raises(CardzooError, match=f"'{key}': must be a list"):
            start("schnapsen", position | {key: value})
