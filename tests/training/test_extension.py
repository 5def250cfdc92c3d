"""`ppo.extension`."""

import numpy as np
import pytest
import torch
from setups import each_game
from tiny_runs import NO_ANNEALING, ROOT, kept_decisions, metrics, tiny_config, trainer_for

import cardzoo

CRITIC = f"py:{ROOT / 'examples/extensions/all_seeing_critic.py'}:AllSeeingCritic:width=16"
ACTION_VALUES = f"py:{ROOT / 'examples/extensions/action_values.py'}:ActionValues"


def extended(extension, game="schnapsen", **changes):
    config = tiny_config(game, **changes)
    config["ppo"] |= NO_ANNEALING | {"extension": extension}
    return config


def with_loss(tmp_path, result):
    (tmp_path / "own.py").write_text(
        f"import cardzoo, torch\nclass Own(cardzoo.Extension):\n    def loss(self, batch): return {result}\n"
    )
    return extended(f"py:{tmp_path / 'own.py'}:Own")


def test_an_added_loss_moves_the_policy_and_its_metric_is_logged(tmp_path):
    entropy = "-batch.mean_over_choices((batch.policy * batch.log_policy).sum(1))"
    own = trainer_for(with_loss(tmp_path, f"-0.46 * (each := {entropy}), {{'mine': each}}"))
    stock = trainer_for(tiny_config(ppo=extended(None)["ppo"] | {"entropy": 0.5}))
    for _ in range(2):
        row = own.advance(), stock.advance()
    assert row[0]["mine"] == pytest.approx(row[0]["entropy"])
    torch.testing.assert_close(own.policy().tensors(), stock.policy().tensors(), rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("extension", "metric"), [(CRITIC, "critic_loss"), (ACTION_VALUES, "advantage_error")]
)
def test_its_weights_learn_and_resume_exactly_but_stay_out_of_the_policy(extension, metric, tmp_path):
    config, whole, parts = extended(extension), tmp_path / "whole", tmp_path / "parts"
    cardzoo.train(config, whole)
    cardzoo.train(config, parts, overrides={"total_steps": 2000})
    with pytest.raises(cardzoo.CardzooError, match="names code to run"):
        cardzoo.train(parts, resume=True)
    cardzoo.train(config, parts, resume=True)
    assert metrics(whole)[-1][metric] == metrics(parts)[-1][metric] != metrics(parts)[0][metric]
    tensors = [cardzoo.load_agent(run).tensors() for run in (whole, parts)]  # which needs no code
    torch.testing.assert_close(*tensors, rtol=0, atol=0)

    trainer = trainer_for(config)
    first = trainer.snapshot()["extension/layers.0.weight"]
    trainer.advance()
    assert not torch.equal(trainer.snapshot()["extension/layers.0.weight"], first)


@each_game
def test_the_critic_gives_the_values_from_the_movers_table_in_the_networks_order_of_suits(game):
    trainer = trainer_for(extended(CRITIC, game, network={"hidden": [8], "predict_cards": True}))
    trainer.rollout.collect(np.random.default_rng(0))
    kept, layout = kept_decisions(trainer), trainer.game.state.slices
    torch.testing.assert_close(kept["values"], trainer.model.critic(kept["inputs"], kept["state"]))
    assert torch.equal(kept["state"][:, layout["hand"]], kept["inputs"][:, layout["hand"]])
    next_hand = kept["state"][:, layout.get("other_hand") or layout["hand_1"]]
    assert torch.equal(next_hand * kept["inputs"][:, layout["unseen"]] != 0, kept["places"] == 1)


def test_a_sweep_varies_it(tmp_path):
    result = cardzoo.sweep(
        tiny_config(total_steps=1000, eval={"opponents": "random", "deals": 2, "final_deals": 2}),
        {"ppo.extension": [None, ACTION_VALUES]},
        seeds=1,
        out=tmp_path,
    )
    assert len(result.groups) == 2
    rows = [metrics(each.parent)[0] for each in tmp_path.rglob("metrics.jsonl")]
    assert sorted("expected_gain" in row for row in rows) == [False, True]


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("batch.values.sum()", "must return a pair"),
        ("None, {}", "must be one number"),
        ("batch.values, {}", "must be one number"),
        ("0, {'entropy': batch.values.sum()}", "can't be called 'entropy'"),
        ("0, {'step': batch.values.sum()}", "can't be called 'step'"),
        ("0, {'mine': 1.0}", "a tensor of one number"),
        ("0, {f'{batch.actions.sum()}': batch.values.sum()}", "the same metrics"),
    ],
)
def test_a_bad_result_names_the_cause(result, cause, tmp_path):
    with pytest.raises(cardzoo.CardzooError, match=cause):
        trainer_for(with_loss(tmp_path, result)).advance()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("py:builtins:repr", "must give a cardzoo.Extension, not"),
        (f"{ACTION_VALUES}:wait=1", "'wait'"),
        ("py:cardzoo:Extension", "defines at least one of"),
        ("mine.py", "py:"),
    ],
)
def test_a_bad_extension_is_refused_before_anything_is_written(name, cause, tmp_path):
    with pytest.raises(cardzoo.CardzooError, match=cause):
        cardzoo.train(extended(name), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_weights_that_it_makes_at_the_start_learn_after_start_from_too(tmp_path):
    (tmp_path / "copying.py").write_text(
        "import copy, cardzoo\n"
        "class Own(cardzoo.Extension):\n"
        "    def start(self, network): self.twin = copy.deepcopy(network)\n"
        "    def critic(self, inputs, state): return self.twin(inputs)[1]\n"
    )
    network = cardzoo.load_agent("ppo", "schnapsen").info.network.model_dump()
    trainer = trainer_for(extended(f"py:{tmp_path / 'copying.py'}:Own", network=network))
    trainer.start_from("ppo")
    first = trainer.snapshot()["extension/twin.head.weight"]
    trainer.advance()
    assert not torch.equal(trainer.snapshot()["extension/twin.head.weight"], first)
