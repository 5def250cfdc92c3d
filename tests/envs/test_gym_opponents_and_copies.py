"""What holds for both Gymnasium envs: settings, opponents, seeds, copies and worker processes."""

import copy
import pickle
from functools import partial

import numpy as np
import pytest
from learners import FACTORY, SNORUM, pick, play_on, same, single, vector
from setups import each_game
from tiny_runs import tiny_config

import cardzoo
from cardzoo import CallOrderError, CardzooError, IllegalActionError
from cardzoo.baselines.agent import Agent
from cardzoo.envs.game import find_game

both_envs = pytest.mark.parametrize("make", [single, partial(vector, count=3)], ids=["single", "vector"])


@both_envs
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seat": 2}, "from 0 to 1, not 2"),
        ({"seat": "random"}, "'rotate'"),
        ({"seat": True}, "'rotate'"),
        ({"opponent": "rules"}, "Did you mean 'rule'"),
        ({"opponent": None}, "needs a method act"),
        ({"on_illegal": "ignore"}, "on_illegal"),
        ({"render_mode": "movie"}, "render_mode"),
        ({"rule": "vu"}, "Did you mean 'rules'"),
        ({"oponent": "rule"}, "Did you mean 'opponent'"),
        ({"rules": "wu"}, "house, standard, vu"),
        ({"seed": 0}, "Unknown schnapsen option 'seed'"),
        ({"autoreset_mode": "never"}, "autoreset_mode"),
    ],
)
def test_bad_settings(make, settings, message):
    with pytest.raises(CardzooError, match=message):
        make("schnapsen", **settings)


@both_envs
@pytest.mark.parametrize("opponent", ["random", "loaded", "factory"])
def test_a_seed_decides_the_opponents_choices_too(make, opponent, tmp_path):
    (tmp_path / "own.py").write_text(FACTORY)
    others = {"loaded": cardzoo.load_agent("random", SNORUM), "factory": f"py:{tmp_path}/own.py:factory"}
    env = make(SNORUM, opponent=others.get(opponent, opponent))
    first, other, again = ((env.reset(seed=seed), play_on(env, 30)) for seed in (1, 2, 1))
    assert same(first, again) and not same(first, other)


class Watcher:
    """Takes the first legal action until it is told to go wrong."""

    fault = None

    def __init__(self):
        self.seen = []

    def act(self, observations, masks):
        self.seen += list(observations)
        if self.fault == "crash":
            raise KeyError("lost")
        return masks.argmin(axis=1) if self.fault else masks.argmax(axis=1)


@both_envs
def test_the_opponent_sees_only_its_own_seat(make):
    env, table = make("schnapsen", opponent=(watcher := Watcher()), seat=1), cardzoo.make("schnapsen")
    env.reset(seed=4)
    table.reset(seed=4)
    assert same(watcher.seen[0], table.observe("player_0")["observation"])


@both_envs
@pytest.mark.parametrize(("fault", "error"), [("crash", CardzooError), ("illegal", IllegalActionError)])
def test_after_the_opponent_fails_the_learner_cant_move_for_it(make, fault, error):
    env = make("schnapsen", opponent=(watcher := Watcher()), seat=0, on_illegal="forfeit")
    actions = env.reset(seed=0)[1]["action_mask"].argmax(axis=-1)
    watcher.fault = fault
    with pytest.raises(error, match="Watcher"):
        env.step(actions)
    with pytest.raises(CallOrderError):
        env.step(actions)
    watcher.fault = None
    env.reset()
    asked = len(watcher.seen)
    play_on(env, 3)
    assert len(watcher.seen) > asked


class Unchecked(Agent):
    """A subclass of Agent is not wrapped in checks, so the env itself must guard the engine."""

    def __init__(self, action):
        super().__init__("unchecked", find_game("schnapsen"), 0)
        self.action = action

    def choose(self, observations, masks, histories=None):
        return np.full(len(masks), self.action)


@both_envs
@pytest.mark.parametrize("action", [0, -1, 1000, 0.5])  # there are no nines in a game of 20 cards
def test_an_opponents_illegal_action_never_reaches_the_engine(make, action):
    with pytest.raises(IllegalActionError):
        make("schnapsen", opponent=Unchecked(action), seat=1).reset()


def test_a_checkpoint_as_the_opponent(tmp_path):
    cardzoo.train(tiny_config(total_steps=1000), out=tmp_path / "run")
    for make in (single, partial(vector, count=3)):
        env = make("schnapsen", opponent=tmp_path / "run")
        env.reset(seed=0)
        twin = pickle.loads(pickle.dumps(env))
        assert same(play_on(env, 30), play_on(twin, 30))
        with pytest.raises(CardzooError, match="was trained for schnapsen"):
            make(SNORUM, opponent=tmp_path / "run")


@each_game
def test_our_agents_can_be_the_learner_even_when_a_game_is_over(game):
    env, agent = vector(game, 64, autoreset_mode="next_step"), cardzoo.load_agent("rule", game)
    (observations, infos), ends = env.reset(seed=0), 0
    for _ in range(40):
        observations, _, over, _, infos = env.step(agent.act(observations, infos["action_mask"]))
        ends += over.sum()
    assert ends > 64


@each_game
@both_envs
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(game, make, clone):
    env = make(game, opponent="random")
    env.reset(seed=0)
    play_on(env, 3)
    twin = clone(env)
    assert same(play_on(env, 30), play_on(twin, 30))


@both_envs
def test_copies_of_an_unused_env_have_their_own_deals(make):
    env = make(SNORUM, seat=0)
    assert not same(copy.deepcopy(env).reset(), env.reset())


@pytest.mark.parametrize("context", ["spawn", "fork"])
def test_worker_processes(context, tmp_path):
    (tmp_path / "own.py").write_text(FACTORY)
    make = partial(vector, SNORUM, 2, opponent=f"py:{tmp_path}/own.py:factory")
    results = []
    for env in (
        make(vectorization_mode="sync"),
        make(vectorization_mode="async", vector_kwargs={"context": context}),
    ):
        steps, rng = [env.reset(seed=0)], np.random.default_rng(0)
        for _ in range(20):
            steps.append(env.step(pick(steps[-1][-1]["action_mask"], rng)))
        env.close()
        results.append(steps)
    assert same(*results)
