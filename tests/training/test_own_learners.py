"""`collect`, `new_policy` and `save_policy`, and the examples that use them."""

import runpy
import tracemalloc

import numpy as np
import pytest
import torch
from policies import OWN_HISTORY_NETWORK, decisions
from setups import each_game
from tiny_runs import ROOT, tiny_config, trainer_for

import cardzoo
from cardzoo.training import collect


def replayed(data, game, seed, count):
    """Each row's observation, mask, history and payoff, from playing the games again in a batch env."""
    batch, found = cardzoo.make_batch(game, count, seed=seed, history=True), {}
    step, queues = batch.reset(), [np.flatnonzero(data.game == number).tolist() for number in range(count)]
    payoffs = np.full((count, batch.num_players), np.nan)
    while any(queues):
        actions, histories = step.action_mask.argmax(axis=1), batch.history()
        for number, queue in enumerate(queues):
            if queue:
                found[queue[0]] = step.observation[number], step.action_mask[number], histories[number]
                assert data.seat[queue[0]] == step.player[number]
                actions[number] = data.action[queue.pop(0)]
        step = batch.step(actions)
        ended = step.done & np.isnan(payoffs[:, 0])
        payoffs[ended] = step.rewards[ended]
    return *map(np.stack, zip(*(found[row] for row in range(len(data))), strict=True)), payoffs[
        data.game, data.seat
    ]


@each_game
def test_the_rows_are_the_games_of_that_seed_with_payoffs_and_successors(game, monkeypatch):
    monkeypatch.setattr(collect, "_GAMES_AT_ONCE", 8)
    data = cardzoo.collect("random", game, games=21, seed=4)
    kept = data.observation, data.action_mask, data.history, data.payoff
    for ours, expected in zip(kept, replayed(data, game, 4, 21), strict=True):
        np.testing.assert_array_equal(ours, expected)
    np.testing.assert_allclose(
        data.probabilities, data.action_mask / data.action_mask.sum(1, keepdims=True), 1e-6
    )
    for row in range(len(data)):
        own = np.flatnonzero((data.game == data.game[row]) & (data.seat == data.seat[row]))
        assert data.next[row] == [*own[own > row], -1][0]


def test_with_an_opponent_only_the_agents_rows_are_kept_and_its_seat_moves_on():
    data = cardzoo.collect("rule", "dreierschnapsen", games=50, opponent="random")
    assert np.array_equal(data.seat, data.game % 3)
    rule = cardzoo.load_agent("rule", "dreierschnapsen")
    assert np.array_equal(data.action, rule.act(data.observation, data.action_mask))
    assert data.payoff[data.next == -1].mean() > 1


def test_a_networks_actions_follow_its_probabilities_and_memory_holds_little_else():
    cardzoo.collect("ppo", "schnapsen", games=2)
    tracemalloc.start()
    data = cardzoo.collect("ppo", "schnapsen", games=6000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * sum(each.nbytes for each in vars(data).values())
    counts = np.bincount(data.action, minlength=data.probabilities.shape[1])
    assert (np.abs(counts - data.probabilities.sum(axis=0)) <= 4 * counts**0.5).all()


def test_an_agent_that_only_acts_has_no_probabilities_and_cannot_spoil_the_rows():
    class Scribbler:
        def act(self, observations, masks):
            observations[:] = 7
            return masks.argmax(axis=1)

    data = cardzoo.collect(Scribbler(), "schnapsen", games=3)
    assert data.probabilities is None and data.observation.max() == 1


def test_too_many_decisions_are_refused_after_the_first_games():
    with pytest.raises(cardzoo.CardzooError, match="the limit is 10,000,000"):
        cardzoo.collect("random", "schnapsen", games=4_000_000)


def test_the_command_writes_the_arrays_and_replaces_no_file(command, tmp_path):
    arguments = "collect", "rule", tmp_path / "d.npz", "--game", "schnapsen", "--games", 5, "-o", "rules=vu"
    assert command(*arguments)[0] == 0
    saved, data = np.load(tmp_path / "d.npz"), cardzoo.collect("rule", "schnapsen", games=5, rules="vu")
    np.testing.assert_equal(dict(saved), vars(data))
    assert "--overwrite" in command(*arguments)[2]


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"kind": "per_suit", "derived": True, "history": "cards", "read_options": True},
        OWN_HISTORY_NETWORK,
    ],
    ids=["plain", "rich", "own"],
)
def test_a_trained_module_plays_from_its_checkpoint_and_starts_a_run(network, tmp_path):
    module = cardzoo.new_policy("schnapsen", network={"hidden": [16]} | network, rules="standard")
    assert all(each.training for each in module.modules())
    seen = decisions("schnapsen", rules="standard")
    tensors, optimizer = [*map(torch.from_numpy, seen)], torch.optim.SGD(module.parameters(), 1)
    logits, values = module.logits(*tensors)
    (torch.nn.functional.cross_entropy(logits, tensors[1].argmax(1)) - values.mean()).backward()
    optimizer.step()
    cardzoo.save_policy(module, file := tmp_path / "mine.safetensors")

    name = f"{file}:network={network['factory']}" if "factory" in network else str(file)
    policy, (probabilities, values) = cardzoo.load_agent(name), module(*tensors)
    assert policy.options == {"rules": "standard"}
    np.testing.assert_allclose(policy.probabilities(*seen), probabilities.detach(), atol=1e-5)
    np.testing.assert_allclose(policy.values(*seen), values.detach(), atol=1e-4)
    torch.testing.assert_close(module.logits(*tensors)[0].softmax(1), probabilities)
    inputs = policy.encoder.encode(*seen, policy.setting().features).inputs
    assert np.array_equal(inputs, inputs.clip(*policy.input_range))

    trainer = trainer_for(tiny_config(options={"rules": "standard"}, network={"hidden": [16]} | network))
    trainer.start_from(name)
    torch.testing.assert_close(trainer.policy().tensors(), policy.tensors())


def test_a_shipped_policy_is_saved_for_the_options_that_it_was_loaded_with(tmp_path):
    policy, seen = cardzoo.load_agent("ppo-v2", "schnapsen", rules="vu"), decisions("schnapsen", rules="vu")
    cardzoo.save_policy(policy.as_module(), file := tmp_path / "p.safetensors")
    np.testing.assert_array_equal(cardzoo.load_agent(file).probabilities(*seen), policy.probabilities(*seen))


def test_saving_loses_nothing_and_names_what_is_wrong(tmp_path):
    first, second = (cardzoo.new_policy("schnapsen", network={"hidden": [4]}, seed=seed) for seed in (0, 1))
    cardzoo.save_policy(first, file := tmp_path / "p.safetensors")
    saved = file.read_bytes()
    with pytest.raises(cardzoo.CardzooError, match="overwrite=True"):
        cardzoo.save_policy(second, file)
    with pytest.raises(cardzoo.CardzooError, match="takes a module from new_policy"):
        cardzoo.save_policy(second.network, file, overwrite=True)
    first.network.head.bias.data[0] = torch.nan
    with pytest.raises(cardzoo.CardzooError, match="not finite"):
        cardzoo.save_policy(first, file, overwrite=True)
    assert file.read_bytes() == saved
    cardzoo.save_policy(second, file, overwrite=True)
    assert file.read_bytes() != saved


def test_the_actor_critic_example_learns(tmp_path):
    runpy.run_path(str(ROOT / "examples/own_trainer.py"))["train"](tmp_path / "p.safetensors", rounds=16)
    assert cardzoo.evaluate(tmp_path / "p.safetensors", "random", deals=500).ci95[0] > 0.3


def test_the_cloning_example_learns(tmp_path):
    runpy.run_path(str(ROOT / "examples/behaviour_cloning.py"))["clone"](
        "rule", tmp_path / "p.safetensors", 300
    )
    assert cardzoo.evaluate(tmp_path / "p.safetensors", "random", deals=500).ci95[0] > 0.8
