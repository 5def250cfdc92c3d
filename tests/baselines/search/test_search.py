import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from blundering import blunders
from playing import dealt, play, start
from setups import ALL_SETUPS, GAMES, each_game

import cardzoo
from cardzoo.baselines import registry as strategies
from cardzoo.envs import game as registry

KUHN = Path(__file__).parents[3] / "examples" / "kuhn_poker" / "kuhn_poker.py"


def positions(game, count=24, steps=7, **options):
    """Observations and masks from some way into games between `rule` seats."""
    batch = cardzoo.make_batch(game, count, seed=0, **options)
    step, rule = batch.reset(), cardzoo.load_agent("rule", game, **options)
    for _ in range(steps):
        step = batch.step(rule.act(step.observation, step.action_mask))
    return step.observation, step.action_mask


def choice(name, env, **options):
    agent = cardzoo.load_agent(name, env.game, seed=0, **options)
    return env.action_names[agent.act(*env.last()[0].values())]


@pytest.mark.parametrize(
    ("game", "options", "budget", "deals"),
    [
        ("schnapsen", {}, 100, 200),
        ("schnapsen", {"rules": "standard"}, 100, 200),
        ("schnapsen", {"rules": "vu"}, 100, 400),
        ("schnapsen", {"rules": "standard", "episode": "match"}, 60, 50),
        ("schnapsen", {"rules": "standard", "episode": "points"}, 60, 50),
        ("snip_snap_snorum", {}, 200, 200),
        ("snip_snap_snorum", {"players": 2}, 200, 40),
        ("dreierschnapsen", {}, 100, 100),
    ],
)
@pytest.mark.slow
def test_it_beats_rule_even_on_a_small_budget(game, options, budget, deals):
    assert cardzoo.evaluate(f"search:budget={budget}", "rule", game, deals=deals, **options).ci95[0] > 0


@pytest.mark.parametrize("method", ["rollout", "guided", "ismcts", "pimc"])
@pytest.mark.slow
def test_every_method_beats_random_where_rule_cannot_help(method):
    agent = f"search:method={method},budget=300,guide=random"
    assert cardzoo.evaluate(agent, "random", "schnapsen", deals=200).ci95[0] > 1


@each_game
def test_it_finishes_episodes_under_all_options(game):
    for options in (options for each, options in ALL_SETUPS if each == game):
        result = cardzoo.evaluate("search:budget=4", "random", game, deals=2, **options)
        assert result.payoffs.any(), options


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rules": "vu"},
        {"rules": "vu", "cards": 24, "hand_size": 6, "going_out": "claim", "episode": "match"},
    ],
)
def test_it_plays_schnapsen_perfectly_once_the_talon_is_empty_whatever_its_budget(options):
    deals = {0: 1500, 1: 200}.get(len(options), 30)
    result = blunders("search:budget=1", "rule", "schnapsen", options, deals)
    assert result.decisions >= 30
    assert result.blunders == result.unsolved == 0


def test_it_keeps_a_won_game_of_two_seat_snip_snap_snorum():
    result = blunders("search:budget=200000", "rule", "snip_snap_snorum", {"players": 2}, 4)
    assert result.decisions >= 10
    assert result.blunders == 0


@pytest.mark.parametrize("method", ["rollout", "guided", "ismcts", "pimc"])
def test_every_method_sees_that_an_ace_goes_out(method):
    position = {"hands": ["JS KD QC JD JC", "AS QS KS QD KC"], "talon": "TS AH TH JH", "points": [60, 53]}
    env = play(start("schnapsen", position, rules="vu"), "JS")
    assert choice(f"search:method={method},guide=random", env, rules="vu") == "AS"


def test_it_believes_a_bid():
    """Against a Gang, a hand dealt at random would nearly always be worth a double."""
    game = "dreierschnapsen"
    batch, rule = cardzoo.make_batch(game, 600, seed=0), cardzoo.load_agent("rule", game)
    step, names, found = batch.reset(), batch.action_names, []
    for _ in range(10):
        actions = rule.act(step.observation, step.action_mask)
        is_gang = step.observation[:, batch.observation_layout["contract"]][:, 3:5].any(axis=1)
        rows = is_gang & (step.action_mask[:, names.index("double")] == 1) & (actions == names.index("pass"))
        found += zip(step.observation[rows], step.action_mask[rows], strict=True)
        step = batch.step(actions)
    assert len(found) >= 30
    chosen = cardzoo.load_agent("search", game, seed=0).act(*map(np.array, zip(*found[:60], strict=True)))
    assert np.mean(chosen == names.index("double")) < 0.3


@each_game
def test_a_move_depends_on_the_seed_and_the_observation_alone(game):
    observations, masks = positions(game, 64, 3)
    agent, twin, other = (cardzoo.load_agent("search:budget=30", game, seed=seed) for seed in (1, 1, 2))
    actions = agent.act(observations, masks).tolist()
    assert twin.act(observations[::-1], masks[::-1]).tolist() == actions[::-1]
    assert [agent.act(*row) for row in zip(observations, masks, strict=True)] == actions
    assert pickle.loads(pickle.dumps(agent)).act(observations, masks).tolist() == actions
    assert agent.probabilities(observations, masks).argmax(axis=1).tolist() == actions
    assert other.act(observations, masks).tolist() != actions
    other.reseed(1)
    assert other.act(observations, masks).tolist() == actions


def test_on_the_least_budget_it_does_what_its_guide_does(trained):
    observations, masks = positions("schnapsen", 64, 2, rules="standard")
    actions = []
    for guide in ("rule", f"{trained.path}:greedy=true"):
        agent, alone = (
            cardzoo.load_agent(name, "schnapsen", rules="standard")
            for name in (f"search:budget=1,guide={guide}", guide)
        )
        actions.append(agent.act(observations, masks).tolist())
        assert actions[-1] == alone.act(observations, masks).tolist()
    assert actions[0] != actions[1]


def test_it_is_an_opponent_in_gymnasium():
    env = gymnasium.make("cardzoo/schnapsen-v0", opponent="search:budget=50")
    total = 0
    for seed in range(20):
        (_, info), done = env.reset(seed=seed), False
        while not done:
            _, reward, done, _, info = env.step(info["action_mask"].argmax())
        total += reward
    assert total < -10


@pytest.mark.parametrize(("has_rule", "method"), [(True, "rollout"), (False, "ismcts")])
def test_it_plays_a_users_own_game(monkeypatch, has_rule, method):
    for name in ("_games", "_homes", "_originals"):
        monkeypatch.setattr(registry, name, dict(getattr(registry, name)))
    game = registry.find_game(f"py:{KUHN}:GAME")
    if not has_rule:
        monkeypatch.delitem(strategies._strategies, game.id)
    agent = cardzoo.load_agent("search:budget=100", game, seed=0)
    assert agent.method == method
    assert cardzoo.evaluate(agent, "random", deals=1500).ci95[0] > 0


def test_its_name_keeps_its_settings():
    names = ["search", "Search-v0", "search:method=pimc,budget=1e3"]
    assert [cardzoo.load_agent(name, "schnapsen").name for name in names] == [
        "search-v0",
        "search-v0",
        "search-v0:budget=1000,method=pimc",
    ]


@pytest.mark.parametrize(
    ("name", "game", "message"),
    [
        ("search:budget=0", "schnapsen", "Bad search setting 'budget'"),
        ("search:budget=lots", "schnapsen", "Bad search setting 'budget'"),
        ("search:budget=1e12", "schnapsen", "Bad search setting 'budget'"),
        ("search:budjet=5", "schnapsen", "Did you mean 'budget'"),
        ("search:greedy=true", "schnapsen", "Unknown search setting 'greedy'"),
        ("search:method=mcts", "schnapsen", "Did you mean 'ismcts'"),
        ("search:guide=rules", "schnapsen", "Did you mean 'rule'"),
        ("search:guide=", "schnapsen", "Unknown agent ''"),
        ("search-v9", "schnapsen", "Did you mean 'search"),
        ("search:method=pimc", "snip_snap_snorum", "needs a solver.*4 seats"),
        ("search:method=pimc", "dreierschnapsen", "needs a solver.*has no solver"),
    ],
)
def test_bad_settings(name, game, message):
    with pytest.raises(cardzoo.CardzooError, match=message):
        cardzoo.load_agent(name, game)


def test_an_observation_from_other_options_is_refused():
    with pytest.raises(cardzoo.CardzooError, match="no game that fits row 0"):
        choice("search", dealt("schnapsen", {"rules": "standard"}))


@pytest.mark.parametrize("game", GAMES)
def test_damaged_observations_get_an_error_or_a_legal_action(game):
    agent, rng = cardzoo.load_agent("search:budget=8,guide=random", game, seed=0), np.random.default_rng(0)
    outcomes = []
    for steps in (0, 5, 11, 16):
        for observation, mask in zip(*positions(game, 150, steps), strict=True):
            places = [rng.choice(np.flatnonzero(observation)), rng.integers(len(observation))]
            observation[places] = observation[places[::-1]]
            try:
                outcomes.append(mask[agent.act(observation, mask)])
            except cardzoo.CardzooError as error:
                assert "no game that fits" in str(error)
    assert 0 < len(outcomes) < 500 and all(outcomes)

    observations, masks = positions(game)
    assert masks[np.arange(len(masks)), agent.act(observations.astype(np.float16), masks)].all()
    with pytest.raises(cardzoo.CardzooError, match="no game that fits"):
        agent.act(observations, np.ones_like(masks))
    with pytest.raises(cardzoo.CardzooError, match="from 0 to 1"):
        agent.act(observations * np.nan, masks)
