import pickle
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from policies import opinionated_policy
from setups import each_game
from tiny_runs import ROOT

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.search.playouts import greedy_form
from cardzoo.envs.game import suit_actions, suit_features


def mid_game(game, count=64, **options):
    batch, agent = (
        cardzoo.make_batch(game, count, seed=0, **options),
        cardzoo.load_agent("random", game, seed=0),
    )
    step = batch.reset()
    for _ in range(9):
        step = batch.step(agent.act(step.observation, step.action_mask))
    return step.observation, step.action_mask


def with_suits_moved(rows, by_suit):
    moved = rows.copy()
    moved[:, by_suit] = rows[:, by_suit[[2, 0, 3, 1]]]
    return moved


@each_game
@pytest.mark.parametrize(
    ("network", "symmetric"),
    [({}, True), ({"kind": "per_suit", "sort_suits": False}, True), ({"sort_suits": False}, False)],
)
def test_relabelling_suits_relabels_the_policy(game, network, symmetric):
    policy, (seen, masks) = opinionated_policy(game, **network), mid_game(game)
    features, actions = suit_features(policy.game.observation)[0], suit_actions(policy.game)[0]
    # Suits that look alike have no order, so compare rows in which all four differ.
    distinct = [len(np.unique(row[features], axis=0)) == 4 for row in seen]
    seen, masks = seen[distinct], masks[distinct]
    assert len(seen) > 10
    relabelled = policy.probabilities(with_suits_moved(seen, features), with_suits_moved(masks, actions))
    assert (
        np.allclose(relabelled, with_suits_moved(policy.probabilities(seen, masks), actions), atol=1e-5)
        == symmetric
    )


def test_sampling_follows_the_probabilities_and_greedy_takes_the_likeliest(trained):
    seen, masks = mid_game("schnapsen", rules="standard")
    policy = cardzoo.load_agent(trained, seed=0)
    probabilities = policy.probabilities(seen, masks)
    row = probabilities.max(axis=1).argmin()
    draws = policy.act(seen[[row] * 20_000], masks[[row] * 20_000])
    assert np.bincount(draws, minlength=31) / 20_000 == pytest.approx(probabilities[row], abs=0.015)

    for greedy in (
        cardzoo.load_agent(trained, greedy=True),
        cardzoo.load_agent(f"{trained.path}:greedy=true"),
    ):
        np.testing.assert_array_equal(greedy.act(seen, masks), probabilities.argmax(axis=1))
        assert (policy.mode, greedy.mode) == ("sampled", "greedy")


def test_values_are_in_the_games_payoff():
    policy = cardzoo.load_agent("ppo", "schnapsen", seed=0)
    batch = cardzoo.make_batch("schnapsen", 2000, seed=0)
    step = batch.reset()
    values, payoffs = [], []
    for _ in range(40):
        value, seats = policy.values(step.observation, step.action_mask), step.player
        step = batch.step(policy.act(step.observation, step.action_mask))
        values.extend(value[step.done]), payoffs.extend(step.rewards[step.done, seats[step.done]])
    assert np.polyfit(values, payoffs, 1)[0] == pytest.approx(1, abs=0.15)  # training halves the payoffs
    assert policy.values(step.observation[0]) == pytest.approx(policy.values(step.observation)[0], abs=1e-5)


def test_a_policy_survives_a_file_and_a_pickle(tmp_path):
    policy, rows = (
        opinionated_policy("snip_snap_snorum", kind="per_suit", ignore=["turn"]),
        mid_game("snip_snap_snorum"),
    )
    (tmp_path / "p.safetensors").write_bytes(policy.to_bytes())
    for twin in (cardzoo.load_agent(tmp_path / "p.safetensors"), pickle.loads(pickle.dumps(policy))):
        np.testing.assert_array_equal(twin.probabilities(*rows), policy.probabilities(*rows))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda whole: whole[:-10], "not a whole safetensors file"),
        (lambda whole: pickle.dumps({"weights": 1}), "not a whole safetensors file"),
        (lambda whole: safetensors.torch.save({"weights": torch.zeros(1)}), "not a cardzoo-policy file"),
        (lambda whole: whole.replace(b'version\\": 1', b'version\\": 9'), "format version 9"),
        (lambda whole: whole.replace(b"schnapsen-v0", b"schnapsen-v9"), "schnapsen-v9"),
        (lambda whole: whole.replace(b'hidden\\": [64]', b'hidden\\": [65]'), "don't fit"),
    ],
)
def test_bad_files_are_refused_with_the_reason(trained, tmp_path, damage, cause):
    (tmp_path / "p.safetensors").write_bytes(damage((trained.path / "policy.safetensors").read_bytes()))
    with pytest.raises(CardzooError, match=cause):
        cardzoo.load_agent(tmp_path / "p.safetensors")


def test_wrong_game_setting_or_folder(trained, tmp_path):
    with pytest.raises(CardzooError, match="trained for schnapsen-v0"):
        cardzoo.load_agent(trained, "snip_snap_snorum")
    with pytest.raises(CardzooError, match="Did you mean 'greedy'"):
        cardzoo.load_agent(f"{trained.path}:gredy=true")
    with pytest.raises(CardzooError, match="not a run folder"):
        cardzoo.load_agent(tmp_path)


def test_a_users_network_learns_and_loads_only_when_named(tmp_path):
    example = shutil.copytree(ROOT / "examples/own_network", tmp_path / "example")
    overrides = {"total_steps": 60_000, "threads": 1, "network.arguments.width": 32, "ppo.batch_size": 2048}
    run = cardzoo.train(
        example / "config.yaml", tmp_path / "run", overrides=overrides | {"eval.final_deals": 500}
    )
    assert run.evaluations["random"].ci95[0] > 0.3

    with pytest.raises(CardzooError, match="name it yourself"):
        cardzoo.load_agent(run)
    named = f"{run.path}:network=py:{example / 'network.py'}:Residual"
    final = run.evaluations["random"]
    assert cardzoo.evaluate(named, "random", deals=500, seed=final.seed).mean_payoff == final.mean_payoff


def test_a_checkpoint_cannot_make_its_game_run_code(tmp_path):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    policy = opinionated_policy("schnapsen")
    policy.info = policy.info.model_copy(update={"game": f"py:{tmp_path / 'trap.py'}:GAME"})
    (tmp_path / "p.safetensors").write_bytes(policy.to_bytes())
    for use in (cardzoo.load_agent, lambda path: cardzoo.evaluate(path, "random")):
        with pytest.raises(CardzooError):
            use(tmp_path / "p.safetensors")
    assert not (tmp_path / "ran").exists()


def test_a_greedy_form_shares_the_network_and_leaves_the_policy_as_it_was():
    policy, seen = opinionated_policy("schnapsen"), mid_game("schnapsen")
    greedy = greedy_form(policy)
    assert greedy.network is policy.network and policy.mode == "sampled"
    chances = policy.probabilities(*seen)
    assert chances.max(axis=1).min() < 0.9 and np.array_equal(greedy.act(*seen), chances.argmax(axis=1))
