import numpy as np
import pytest
import torch
from policies import OWN_NETWORKS
from setups import main_setups
from tiny_runs import kept_decisions, tiny_config, trainer_for

import cardzoo
from cardzoo.training.experience import FINAL
from cardzoo.training.opponents import share_out


@main_setups
@pytest.mark.parametrize("opponents", ["self", ["self", "random"]], ids=["self", "mix"])
def test_rollouts_lose_no_decision_and_record_the_policy_that_played(game, options, opponents):
    trainer = trainer_for(tiny_config(game, options=options, opponents=opponents))
    experience, rng = trainer.rollout.experience, np.random.default_rng(0)
    collected = closed = 0
    for _ in range(3):
        collected += trainer.rollout.collect(rng)[0]
        closed += experience.closed.sum()
        kept = kept_decisions(trainer)
        logits, values = trainer.network(kept["inputs"])
        taken = logits.masked_fill(~kept["masks"], -1e9).log_softmax(1).gather(1, kept["actions"][:, None])
        torch.testing.assert_close((taken[:, 0], values), (kept["log_probs"], kept["values"]))
        experience.carry_over()
    assert closed + len(kept_decisions(trainer)["actions"]) == collected >= 3 * 1024 * 15 / 16


def test_against_a_fixed_opponent_only_the_learners_seat_is_recorded_and_paid():
    trainer = trainer_for(tiny_config(opponents="rule", ppo={"num_envs": 64, "batch_size": 8192}))
    trainer.rollout.collect(np.random.default_rng(0))
    kept = kept_decisions(trainer)
    paid = kept["rewards"][kept["successors"] == FINAL] * 2
    total, games = trainer.rollout.results()["rule"]
    assert (paid.sum(), len(paid)) == (total, games)
    assert total / games < -1  # an untrained policy loses heavily


def test_the_learner_takes_every_seat_in_turn():
    trainer = trainer_for(
        tiny_config(
            "snip_snap_snorum", opponents="random", ppo={"num_envs": 1, "batch_size": 1, "minibatch_size": 1}
        )
    )
    seats = []
    while trainer.episodes < 8:
        trainer.advance()
        seats.append(int(trainer.rollout.learner_seats[0]))
    assert set(seats) == {0, 1, 2, 3}


def test_a_mix_plays_each_opponent_and_keeps_a_pool():
    mix = {"self": 2, "past": 1, "random": 1, "rule": 0}
    trainer = trainer_for(tiny_config(opponents=mix, pool={"size": 2, "every": 1000}))
    first = trainer.opponents.pool[0]
    rows = [trainer.advance() for _ in range(3)]
    assert {key for key in rows[-1] if key.startswith("payoff/")} == {"payoff/past", "payoff/random"}
    assert len(trainer.opponents.pool) == 2 and all(each is not first for each in trainer.opponents.pool)
    assert share_out([2, 1, 1], 1023) == [511, 256, 256]
    assert share_out([1000, 1], 2) == [1, 1]


def test_self_play_learns_schnapsen(trained):
    assert trained.evaluations["random"].ci95[0] > 0.8


def test_a_per_suit_network_learns_snip_snap_snorum(tmp_path):
    config = tiny_config(
        "snip_snap_snorum",
        total_steps=100_000,
        checkpoint_every=10**6,
        opponents="random",
        network={"kind": "per_suit", "hidden": [32], "ignore": [f"played_{side}" for side in range(4)]},
        ppo={"num_envs": 256, "batch_size": 2048, "minibatch_size": 256, "learning_rate": 5e-3},
    )
    assert cardzoo.evaluate(cardzoo.train(config, tmp_path), "random", deals=500).ci95[0] > 1


def test_a_policy_trained_on_deals_ignores_the_match_score(trained):
    agent = cardzoo.load_agent(trained, episode="match")
    batch = cardzoo.make_batch("schnapsen", 200, seed=0, rules="standard", episode="match")
    step, score = batch.reset(), batch.observation_layout["score"]
    for _ in range(60):
        step = batch.step(agent.act(step.observation, step.action_mask))
    as_single_deals = step.observation.copy()
    as_single_deals[:, score] = 0
    assert step.observation[:, score].any()
    np.testing.assert_array_equal(
        agent.probabilities(step.observation, step.action_mask),
        agent.probabilities(as_single_deals, step.action_mask),
    )


def test_payoffs_are_squeezed_during_the_warm_up_and_true_after_it():
    ppo = {"num_envs": 32, "batch_size": 1024, "payoff_exponent": 0, "warm_up": 0.5}
    trainer = trainer_for(tiny_config(ppo=ppo, total_steps=4096))
    rewards, sizes = trainer.rollout.experience.rewards, []
    while not trainer.finished:
        rewards[:] = 0
        trainer.advance()
        sizes.append(set(rewards[rewards != 0].abs().tolist()))
    assert sizes[0] == {1} and max(sizes[1]) == pytest.approx(1.5**0.5) and max(sizes[2]) == 1.5


def test_a_network_that_writes_into_its_inputs_and_has_strided_weights_learns_as_a_plain_one():
    def trained(plain):
        config = tiny_config(network={"factory": f"{OWN_NETWORKS}:Halving", "arguments": {"plain": plain}})
        config["ppo"]["magnet"] = 0.1
        trainer = trainer_for(config)
        trainer.advance(), trainer.advance()
        return trainer.policy().tensors()

    torch.testing.assert_close(trained(plain=False), trained(plain=True))
