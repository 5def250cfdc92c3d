import copy
import pickle
import re

import numpy as np
import pytest
from setups import all_setups, each_game, main_setups

import cardzoo
from cardzoo import CardzooError

OWN_AGENT = """
class Last:
    def __init__(self, called_with):
        self.called_with = called_with

    def act(self, observations, masks):
        assert observations.ndim == masks.ndim == 2
        return [mask.nonzero()[0][-1] for mask in masks]

def make(game, seed, **options):
    return Last((game, seed, options))

def broken(game, seed, **options):
    return 1 / 0

def empty(game, seed, **options):
    return None
"""


@pytest.fixture
def own_file(tmp_path):
    (tmp_path / "own_agent.py").write_text(OWN_AGENT)
    return tmp_path / "own_agent.py"


@all_setups
def test_rule_and_random_play_legally(game, options):
    batch = cardzoo.make_batch(game, 64, seed=0, **options)
    agents = [cardzoo.load_agent(name, game, seed=0, **options) for name in ("rule", "random")]
    step, rng = batch.reset(), np.random.default_rng(0)
    for _ in range(60):
        choices = np.array([agent.act(step.observation, step.action_mask) for agent in agents])
        assert step.action_mask[np.arange(64), choices].all()
        step = batch.step(np.where(rng.random(64) < 0.7, *choices))


@main_setups
def test_rule_beats_random(game, options):
    assert cardzoo.evaluate("rule", "random", game, deals=300, **options).ci95[0] > 0


@pytest.mark.parametrize(
    ("game", "options", "floor"), [("schnapsen", {"rules": "standard"}, 0.80), ("snip_snap_snorum", {}, 0.50)]
)
def test_rule_clears_its_floor(game, options, floor):
    assert cardzoo.evaluate("rule", "random", game, deals=2000, **options).win_rate_ci95[0] > floor


@each_game
@pytest.mark.parametrize("name", ["random", "rule"])
def test_one_row_or_a_batch(game, name):
    step, agent = cardzoo.make_batch(game, 8, seed=0).reset(), cardzoo.load_agent(name, game, seed=0)
    action = agent.act(step.observation[0].tolist(), step.action_mask[0].astype(bool))
    assert type(action) is int and step.action_mask[0, action]
    probabilities = agent.probabilities(step.observation, step.action_mask)
    assert probabilities.sum(axis=1) == pytest.approx(1) and not probabilities[step.action_mask == 0].any()
    np.testing.assert_array_equal(
        agent.probabilities(step.observation[0], step.action_mask[0]), probabilities[0]
    )
    assert agent.act(step.observation[:0], step.action_mask[:0]).shape == (0,)
    twin = pickle.loads(pickle.dumps(agent))
    np.testing.assert_array_equal(*(each.act(step.observation, step.action_mask) for each in (agent, twin)))


def test_random_is_uniform():
    step = cardzoo.make_batch("snip_snap_snorum", 1, seed=0).reset()
    rows = (np.repeat(each, 13_000, axis=0) for each in (step.observation, step.action_mask))
    counts = np.bincount(cardzoo.load_agent("random", "snip_snap_snorum", seed=0).act(*rows), minlength=52)
    assert counts == pytest.approx(step.action_mask[0] * 1000.0, rel=0.15)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda seen, mask: (seen[:, :-1], mask), "observation of shape"),
        (lambda seen, mask: (seen, mask[:2]), "don't match"),
        (lambda seen, mask: (seen, mask * np.array([[1], [0], [1]])), "Row 1 .* all zeros"),
        (lambda seen, mask: ({"observation": seen}, mask), "not a mapping"),
    ],
)
def test_bad_batches(damage, cause):
    step = cardzoo.make_batch("schnapsen", 3, seed=0).reset()
    with pytest.raises(CardzooError, match=cause):
        cardzoo.load_agent("rule", "schnapsen").act(*damage(step.observation, step.action_mask))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("rul", "Did you mean 'rule'"),
        ("rule-v1", "Unknown agent"),
        ("rule:greedy=true", "takes no settings"),
        ("runs/none", "no checkpoint or run folder"),
        ("py:no_such_module:make", "No module named"),
        ("py:missing.py:make", "no file"),
        ("py:nothing", "py:package.module:name"),
        (7, "a string or a path"),
    ],
)
def test_bad_names(name, cause):
    with pytest.raises(CardzooError, match=cause):
        cardzoo.load_agent(name, "schnapsen")


def test_a_bare_name_means_v0():
    assert (
        cardzoo.load_agent("rule", "schnapsen").name
        == cardzoo.load_agent("rule-v0", "schnapsen").name
        == "rule-v0"
    )


def test_a_users_agent_from_a_file_or_a_module(own_file, monkeypatch):
    monkeypatch.syspath_prepend(own_file.parent)
    step = cardzoo.make_batch("schnapsen", 1, seed=0, rules="vu").reset()
    for name in (f"py:{own_file}:make", "py:own_agent:make"):
        agent = pickle.loads(pickle.dumps(cardzoo.load_agent(name, "schnapsen", seed=3, rules="vu")))
        assert agent.own.called_with == ("schnapsen", 3, {"rules": "vu"})
        assert agent.options == copy.deepcopy(agent).options == copy.copy(agent).options == {"rules": "vu"}
        assert agent.act(step.observation[0], step.action_mask[0]) == step.action_mask[0].nonzero()[0][-1]
        with pytest.raises(CardzooError, match="no method probabilities"):
            agent.probabilities(step.observation, step.action_mask)


@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        ("mak", "Did you mean 'make'"),
        ("broken", r"own_agent.py:14: ZeroDivisionError"),
        ("empty", "needs a method act"),
    ],
)
def test_a_users_broken_factory(own_file, factory, cause):
    with pytest.raises(CardzooError, match=cause):
        cardzoo.load_agent(f"py:{own_file}:{factory}", "schnapsen")


QUITTER = """
import sys

def quit_in(place):
    if place == {place!r}:
        sys.exit()

class Quitter:
    def act(self, observations, masks):
        quit_in("act")

    def reseed(self, seed):
        quit_in("reseed")

def make(game, seed):
    quit_in("factory")
    return Quitter()

quit_in("module")
"""


@pytest.mark.parametrize("place", ["module", "factory", "reseed", "act"])
def test_an_agent_that_exits_is_an_error(command, tmp_path, place):
    (tmp_path / "quitter.py").write_text(QUITTER.format(place=place))
    status, out, err = command("ladder", f"py:{tmp_path}/quitter.py:make", "rule", "--game", "schnapsen")
    assert (status, out) == (1, "") and f"called sys.exit(None) at {tmp_path}/quitter.py:6" in err
    assert re.search(rf"\b{'import' if place == 'module' else place}\b", err.replace(str(tmp_path), ""))


def test_paths_may_begin_at_home_and_hold_colons_and_commas(trained, own_file, monkeypatch):
    monkeypatch.setenv("HOME", str(own_file.parent))
    assert cardzoo.load_agent("py:~/own_agent.py:make", "schnapsen", seed=1).own.called_with[1] == 1
    folder = "12:30_lr=0.01,clip=0.2"
    (own_file.parent / folder).symlink_to(trained.path)
    assert cardzoo.load_agent(f"~/{folder}").mode == "sampled"
    assert cardzoo.load_agent(f"~/{folder}:greedy=true").mode == "greedy"
    search = cardzoo.load_agent(f"search:guide=~/{folder},budget=7", "schnapsen")
    assert (search.guide.name, search.budget) == (str(own_file.parent / folder), 7)


def test_a_users_agent_gets_histories_if_it_asks_even_as_a_guide(tmp_path):
    (tmp_path / "own.py").write_text(
        "class Own:\n"
        "    wants_history = True\n"
        "    def __init__(self, game, seed): self.given = []\n"
        "    def act(self, *arrays): return self.probabilities(*arrays).argmax(axis=1)\n"
        "    def probabilities(self, observations, masks, histories):\n"
        "        self.given.append(histories)\n"
        "        return masks / masks.sum(axis=1, keepdims=True)\n"
    )
    batch = cardzoo.make_batch("schnapsen", 2, seed=0, history=True)
    step, name = batch.reset(), f"py:{tmp_path}/own.py:Own"
    alone, search = (
        cardzoo.load_agent(each, "schnapsen") for each in (name, f"search:budget=5,guide={name}")
    )
    for agent, own in ((alone, alone.own), (search, search.guide.own)):
        agent.act(step.observation, step.action_mask, batch.history())
        np.testing.assert_array_equal(own.given, [batch.history()])


def test_a_factory_gets_the_options_as_the_game_spells_them(own_file):
    agent = cardzoo.load_agent(f"py:{own_file}:make", "schnapsen", seed=3, rules="Standard", cards="24")
    assert agent.own.called_with[2] == {"rules": "standard", "cards": 24}


def test_a_factory_gets_the_settings_in_its_name(own_file):
    name = (
        f'py:{own_file}:make:file=runs/lr=1/a.pt,depth=3,noise=1e-2,fast=True,sizes=[1,2],id=007,year="2024"'
    )
    agent = pickle.loads(pickle.dumps(cardzoo.load_agent(name, "schnapsen", rules="vu")))
    assert (agent.name, agent.options) == (name, {"rules": "vu"})
    assert agent.own.called_with[2] == {
        "rules": "vu",
        "file": "runs/lr=1/a.pt",
        "depth": 3,
        "noise": 0.01,
        "fast": True,
        "sizes": [1, 2],
        "id": "007",
        "year": "2024",
    }
    for key in ("seed", "rules"):
        with pytest.raises(CardzooError, match=f"can't have a setting called '{key}'"):
            cardzoo.load_agent(f"py:{own_file}:make:{key}=1", "schnapsen")
