"""Training with the order of play, and with the head that predicts hidden cards."""

import numpy as np
import pytest
import torch
from policies import OWN_HISTORY_NETWORK, opinionated_policy
from setups import main_setups
from tiny_runs import NO_ANNEALING, ROOT, kept_decisions, metrics, tiny_config, trainer_for

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.neural.hidden_cards import true_places
from cardzoo.training.run import FINAL_SEED

SIGNALS = f"py:{ROOT / 'tests/helpers/signal_game.py'}"


@pytest.mark.parametrize("history", [None, "cards", "sequence"])
def test_only_a_history_network_reads_an_opponents_signals(history, own_registry):
    config = tiny_config(
        f"{SIGNALS}:GAME",
        total_steps=16_000,
        opponents=f"{SIGNALS}:Signaller",
        network={"hidden": [32], "history": history, "sequence_width": 8, "predict_cards": True},
        ppo={"num_envs": 128, "batch_size": 1024, "minibatch_size": 128, "learning_rate": 5e-3},
    )
    trainer = trainer_for(config)
    while not trainer.finished:
        trainer.advance()
    policy, signaller = trainer.policy(), cardzoo.load_agent(f"{SIGNALS}:Signaller", trainer.game)

    batch = cardzoo.make_batch(trainer.game, 2000, seed=1, history=True)
    step = batch.reset()
    for _ in range(2):
        step = batch.step(signaller.act(step.observation, step.action_mask))
    seen, ace_held = (step.observation, step.action_mask, batch.history()), batch.state()[:, 3]
    payoff = batch.step(policy.probabilities(*seen).argmax(axis=1)).rewards[:, 1].mean()
    error = np.abs(policy.hidden_cards(*seen)[:, 1, 3] - ace_held).mean()
    if history:
        assert payoff == 1 and error < 0.25
    else:
        assert abs(payoff) < 0.1 and error == pytest.approx(0.5, abs=0.05)


@main_setups
def test_the_labels_are_the_movers_view_of_the_table(game, options):
    batch, agent = cardzoo.make_batch(game, 32, seed=0, **options), cardzoo.load_agent("random", game, seed=0)
    step, layout = batch.reset(), batch.state_layout
    hands = [layout[name] for name in ("other_hand", "hand_1", "hand_2", "hand_3") if name in layout]
    for _ in range(20):
        table = batch.state("mover")
        sides = sum(side * table[:, hand] for side, hand in enumerate(hands, 1))
        expected = np.where(table[:, layout["unseen"]], sides, -1)
        assert np.array_equal(true_places(batch.games, step.observation), expected)
        step = batch.step(agent.act(step.observation, step.action_mask))


@pytest.mark.parametrize("history", ["cards", "sequence"])
def test_rollouts_keep_what_the_network_saw_and_labels_in_its_order_of_suits(history):
    network = {"hidden": [32], "history": history, "predict_cards": True}
    trainer = trainer_for(tiny_config(network=network, opponents=["self", "random"]))
    unseen = trainer.game.observation.slices["unseen"]
    for _ in range(2):
        trainer.rollout.collect(np.random.default_rng(0))
        kept = kept_decisions(trainer)
        torch.testing.assert_close(trainer.model(kept["inputs"], kept.get("events"))[1], kept["values"])
        assert torch.equal(kept["places"] >= 0, kept["inputs"][:, unseen] != 0)
        trainer.rollout.experience.carry_over()


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"history": "cards", "kind": "per_suit", "predict_cards": True},
        {"history": "sequence", "sequence_width": 8},
        OWN_HISTORY_NETWORK,
    ],
    ids=["plain", "cards", "sequence", "own"],
)
def test_resuming_is_exact_among_opponents_that_want_histories(network, tmp_path):
    (opponent := tmp_path / "p.safetensors").write_bytes(
        opinionated_policy("schnapsen", history="cards").to_bytes()
    )
    config = tiny_config(
        options={"episode": "match"},
        total_steps=1000,
        network={"hidden": [16]} | network,
        opponents=["self", "past", str(opponent)],
        pool={"every": 300},
        ppo={"num_envs": 32, "batch_size": 256, "minibatch_size": 128, "magnet": 0.1} | NO_ANNEALING,
    )
    whole, before, after = (trainer_for(config) for _ in range(3))
    rows = [whole.advance() for _ in range(4)]
    before.advance(), before.advance()
    after.restore(before.snapshot())
    assert [after.advance(), after.advance()] == rows[2:]
    torch.testing.assert_close(after.snapshot(), whole.snapshot(), rtol=0, atol=0)


def test_a_run_is_evaluated_resumed_and_started_from(tmp_path):
    network = {"hidden": [16], "history": "sequence", "sequence_width": 8, "predict_cards": True}
    config = tiny_config(
        network=network, total_steps=1000, eval={"opponents": "rule", "deals": 5, "final_deals": 5}
    )
    cardzoo.train(config, tmp_path)
    run = cardzoo.train(tmp_path, resume=True, overrides={"total_steps": 2000})
    assert (
        cardzoo.evaluate(run, "rule", deals=5, seed=FINAL_SEED).to_dict() == run.evaluations["rule"].to_dict()
    )
    assert all(0 < row["card_log_loss_uniform"] < row["card_log_loss"] < 0.7 for row in metrics(run))

    trainer = trainer_for(config)
    trainer.start_from(str(tmp_path))
    torch.testing.assert_close(trainer.policy().tensors(), cardzoo.load_agent(run).tensors(), rtol=0, atol=0)
    with pytest.raises(CardzooError, match=r"network\.history=null"):
        trainer.start_from("ppo")
