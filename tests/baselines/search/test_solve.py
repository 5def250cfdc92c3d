"""`solve` against published endgames, and against minimax with no pruning and no row."""

import json
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from pettingzoo.utils.wrappers import OrderEnforcingWrapper
from playing import dealt, finish, legal, play, snapshot, start, turn
from setups import ALL_SETUPS, setup_id

import cardzoo
from cardzoo.baselines.search import solver as memory
from cardzoo.baselines.search.solve import NodeBudgetError, PositionSolver, solve
from cardzoo.envs.cards import members
from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.game import find_game
from cardzoo.envs.states import StateBatch

ENDGAMES = json.loads((Path(__file__).parent / "endgames.json").read_text("utf-8"))["cases"]
DEALS = [each for game, each in ALL_SETUPS if game == "schnapsen" and each.get("episode", "deal") == "deal"]


@pytest.mark.parametrize("case", ENDGAMES, ids=[case["name"] for case in ENDGAMES])
def test_published_endgames(case):
    env = play(start("schnapsen", case["position"], rules="standard"), " ".join(case["then"]))
    assert turn(env) == 0
    assert solve(env) == case["values"]


def minimax(env, worth=lambda payoffs: payoffs):
    """Every line to its end, a whole level of the tree at a time."""
    games = StateBatch(env.game, env.options, 1, 0)

    def children(states, players, legal):
        parents, actions = np.nonzero(legal[:, None] >> np.arange(len(env.action_names)) & 1)
        states, players, legal = states[parents], players[parents], legal[parents]
        payoffs = np.zeros((len(parents), 2), np.float32)
        drivers_for(env.game).step_rows(
            states, players, legal, np.arange(len(parents)), actions.copy(), payoffs
        )
        values, going = worth(payoffs[:, 0]), np.flatnonzero(legal)
        if len(going):
            owners, found = children(states[going], players[going], legal[going])
            starts = np.flatnonzero(np.diff(owners, prepend=-1))
            best = np.maximum.reduceat(found, starts), np.minimum.reduceat(found, starts)
            values[going] = np.where(players[going] == 0, *best)
        return parents, values

    episode = env.episode
    games.states[:] = episode.states
    _, values = children(games.states, np.array([episode.player]), np.array([episode.legal]))
    names = [env.action_names[action] for action in members(episode.legal)]
    return dict(zip(names, (values * (1 - 2 * episode.player)).tolist(), strict=True))


def late_in_a_deal(env, chooser, cards_left):
    """Random play, with few closes, until few cards are left to be played."""
    while True:
        env.reset()
        while env.episode.legal:
            state = env.episode.states[0]
            left = sum(int(hand).bit_count() for hand in state["hands"])
            if env.game.name == "schnapsen" and state["closer"] < 0:
                left += state["talon_size"]
            if left <= cards_left:
                return env
            names = sorted(legal(env) - ({"close", "claim"} if chooser.random() < 0.8 else set()))
            play(env, chooser.choice(names))


@pytest.mark.parametrize("options", DEALS, ids=[setup_id("schnapsen", each) for each in DEALS])
def test_schnapsen_agrees_with_minimax(options):
    env, chooser, values = dealt("schnapsen", options), random.Random(0), set()
    for _ in range(20):
        late_in_a_deal(env, chooser, 10 if env.options.hand_size < 5 else chooser.choice([9, 10, 11]))
        found = solve(env, node_budget=10**5)
        assert found == minimax(env), env.text()
        values |= set(found.values())
    assert len(values) >= 3


@pytest.mark.parametrize("rules", ["house", "standard", "vu"])
@pytest.mark.parametrize("going_out", ["auto", "claim"])
def test_schnapsen_agrees_with_minimax_on_marriages_closes_and_any_score(rules, going_out):
    chooser = random.Random(1)
    cards = ["KS", "QS", "KH", "QH", "JH", "AH", "TS", "KD", "QD", "AD", "9C", "9H"]
    env = cardzoo.make("schnapsen", rules=rules, going_out=going_out, hand_size=3, cards=24)
    for _ in range(60):
        chooser.shuffle(cards)
        position = {
            "hands": [cards[:3], cards[3:6]],
            "talon": cards[6:10],
            "points": [chooser.choice([0, chooser.randrange(66)]) for _ in range(2)],
            "leader": chooser.randrange(2),
        }
        env.reset(seed=0, options={"position": position})
        assert solve(env, node_budget=10**5) == minimax(env), position


@pytest.mark.parametrize("auto_follow", [True, False])
def test_snip_snap_snorum_agrees_with_minimax(auto_follow):
    env, chooser = cardzoo.make("snip_snap_snorum", players=2, auto_follow=auto_follow), random.Random(0)
    pool = [
        rank + suit for suit, ranks in {"S": "789TJQK", "H": "A234", "D": "A2K"}.items() for rank in ranks
    ]
    mixed = 0
    for _ in range(200):
        cards, size = chooser.sample(pool, 11), chooser.randrange(4, 8)
        position = {"hands": [cards[:size], cards[size:]], "leader": chooser.randrange(2)}
        env.reset(seed=0, options={"position": position})
        if chooser.random() < 0.3:
            play(env, chooser.choice(sorted(legal(env))))
        if env.episode.legal:
            found = solve(env, node_budget=10**5)
            assert found == minimax(env, np.sign), position
            mixed += len(set(found.values())) == 2
    assert mixed >= 40


@pytest.mark.parametrize(
    ("game", "options"),
    [("schnapsen", {}), ("schnapsen", {"rules": "standard"}), ("snip_snap_snorum", {"players": 2})],
)
def test_whole_deals_keep_their_value_along_best_play_whatever_the_table_size(game, options, monkeypatch):
    for seed in range(4):
        env = dealt(game, options, seed)
        values, mover = solve(env), turn(env)
        with monkeypatch.context() as patch:
            patch.setattr(memory, "MAX_ENTRIES", 2048)
            assert solve(env) == values
        promised = max(values.values())
        while env.episode.legal:
            values = solve(env)
            assert max(values.values()) == (promised if turn(env) == mover else -promised)
            play(env, max(values, key=values.get))
        paid = env.rewards[f"player_{mover}"]
        assert (paid if game == "schnapsen" else np.sign(paid)) == promised


def test_in_a_match_the_value_is_that_of_the_deal():
    match = dealt("schnapsen", {"rules": "standard", "episode": "match"})
    while not match.episode.states[0]["score"].any():
        play(match, min(legal(match)))
    state, names = match.episode.states[0], match.action_names
    position = {
        "hands": [[names[card] for card in members(hand)] for hand in state["hands"]],
        "talon": [names[card] for card in state["talon"][9::-1]],
        "leader": turn(match),
    }
    assert solve(match) == solve(start("schnapsen", position, rules="standard"))


def opening_nodes(name, options, deals):
    game = find_game(name)
    games = StateBatch(game, game.parse_options(options), deals, 1234)
    games.deal(games.all)
    oracle = PositionSolver(game, games.options, 5_000_000)
    return np.array([oracle.nodes if oracle.value(games.states, deal) else np.inf for deal in range(deals)])


def test_openings_take_few_nodes():
    assert opening_nodes("schnapsen", {"rules": "standard"}, 100).mean() < 250_000
    assert np.isfinite(opening_nodes("snip_snap_snorum", {"players": 2}, 50)).mean() >= 0.9


def test_past_its_budget_it_says_so_and_never_guesses():
    env = dealt("schnapsen", {"rules": "standard"})
    before, values = snapshot(env), solve(env)
    outcomes = []
    for power in range(25):
        try:
            outcomes.append(solve(env, node_budget=2**power) == values)
        except NodeBudgetError as error:
            assert f"more than {2**power:,} nodes" in str(error)
            outcomes.append(None)
    assert outcomes[0] is None and outcomes[-1] and False not in outcomes
    assert issubclass(NodeBudgetError, cardzoo.CardzooError)
    assert snapshot(env) == before


def test_it_sees_through_wrappers():
    env = OrderEnforcingWrapper(cardzoo.make("schnapsen"))
    env.reset(seed=0)
    assert solve(env) == solve(env.unwrapped)


@pytest.mark.parametrize(
    ("game", "options", "reason"),
    [
        ("schnapsen", {"episode": "points"}, "episode='points'"),
        ("snip_snap_snorum", {}, "with 4 seats"),
        ("snip_snap_snorum", {"players": 3}, "with 3 seats"),
        (
            "dreierschnapsen",
            {},
            "dreierschnapsen has no solver. There is one for: schnapsen, snip_snap_snorum",
        ),
    ],
)
def test_what_it_cannot_solve_is_refused(game, options, reason):
    with pytest.raises(cardzoo.CardzooError, match=reason):
        solve(dealt(game, options))


def test_bad_input():
    with pytest.raises(cardzoo.CallOrderError, match="call reset"):
        solve(cardzoo.make("schnapsen"))
    with pytest.raises(cardzoo.CallOrderError, match="is over"):
        solve(finish(dealt("schnapsen", {})))
    for thing in (
        "schnapsen",
        None,
        cardzoo.make_batch("schnapsen", 1),
        gymnasium.make("cardzoo/schnapsen-v0"),
    ):
        with pytest.raises(cardzoo.CardzooError, match=r"takes an env from cardzoo\.make"):
            solve(thing)
    for budget in (0, -1, 1.5, "many", True, 10**30):
        with pytest.raises(cardzoo.CardzooError, match="node_budget must be a whole number"):
            solve(dealt("schnapsen", {}), node_budget=budget)
