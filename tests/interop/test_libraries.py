"""Each example in examples/libraries learns from the right data, and learns."""

import json
import sys

import pytest
from interop.audit import compare, replay
from interop.processes import ROOT, run, unshare
from playing import dealt, finish

import cardzoo

STEPS = {"sb3": 20_480, "tianshou": 20_480, "torchrl": 6144, "rllib": 10_240}
PLAYS_EVERY_SEAT = ("torchrl", "rllib")
CLEARLY_BETTER = {"schnapsen": 0.7, "snip_snap_snorum": 0.6}
"""The least payoff that the low end of the 95% interval must reach. `random` itself scores 0."""


def without_network():
    only_loopback = "import socket; assert [name for _, name in socket.if_nameindex()] == ['lo']"
    prefix = unshare("--net", sys.executable, "-c", only_loopback)
    if prefix is None:
        pytest.skip("Ray is run only in a network namespace with nothing but loopback, and none can be made")
    return prefix


@pytest.mark.parametrize("game", CLEARLY_BETTER)
@pytest.mark.parametrize("library", STEPS)
def test_example(library, game, tmp_path):
    python = (*(without_network() if library == "rllib" else ()), sys.executable)
    run(*python, ROOT / "tests/interop/audit.py", library, game, "--steps", STEPS[library], cwd=tmp_path)
    audit = json.loads((tmp_path / "audit.json").read_text())
    agent = f"py:{ROOT}/examples/libraries/{library}_ppo.py:factory"
    command = ("-m", "cardzoo", "eval", agent, "random", "--game", game, "--deals", 4000, "--json")
    result = json.loads(run(*python, *command, cwd=tmp_path))
    print(audit, result["mean_payoff"], result["ci95"])

    assert audit["games"] > 200
    assert audit["illegal"] == 0
    assert audit["not_one_seats_game"] == audit["wrongly_paid"] == 0
    owed = audit["seats_that_acted" if library in PLAYS_EVERY_SEAT else "games"]
    assert 0.99 * owed <= audit["trajectories"] <= owed
    assert audit["seats"] == list(range(cardzoo.make(game).options.seats))
    if game == "snip_snap_snorum" and library not in PLAYS_EVERY_SEAT:
        assert audit["never_on_turn"] > 0
    assert audit["distinct_deals"] == audit["games"]
    assert not audit["ray_started"]
    assert result["ci95"][0] > CLEARLY_BETTER[game]


def test_the_audit_notices_the_usual_faults():
    game = finish(dealt("schnapsen", {})).episode
    (first, second), payoffs = map(tuple, replay(game)[0]), game.payoffs()
    swapped_rewards, all_seats_as_one = (second, payoffs[0]), (first + second, payoffs[1])
    audit = compare([game, game], [(first, payoffs[0]), swapped_rewards, all_seats_as_one])
    assert (audit["wrongly_paid"], audit["not_one_seats_game"], audit["seats"]) == (1, 1, [0])
    assert (audit["games"], audit["distinct_deals"]) == (2, 1)


@pytest.mark.parametrize("start_method", ["spawn", "fork"])
def test_stable_baselines_accepts_the_env_and_runs_it_in_workers(start_method, tmp_path):
    script = f"""
import gymnasium, cardzoo
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import SubprocVecEnv

check_env(gymnasium.make("cardzoo/schnapsen-v0", on_illegal="forfeit"))
env = gymnasium.make("cardzoo/snip_snap_snorum-v0")
envs = SubprocVecEnv([lambda: env] * 2, "{start_method}")
first, second = envs.reset()
assert (first != second).any(), "the workers share their deals"
model = MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(128)
print(len(evaluate_policy(model, envs, 10, return_episode_rewards=True)[0]))
envs.close()
"""
    assert run(sys.executable, "-c", script, cwd=tmp_path).split() == ["10"]
