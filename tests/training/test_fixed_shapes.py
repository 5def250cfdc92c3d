"""What a GPU runs, as far as a CPU can show it. tests/gpu has the rest."""

import numpy as np
import pytest
import torch
from policies import opinionated_policy
from rehearsal import RecordingDevice, Rehearsal
from setups import each_game
from tiny_runs import ROOT, tiny_config, trainer_for

import cardzoo
from cardzoo.envs.kernels.cpu import NotForGpuError
from cardzoo.training.gpu import require_same_play

KUHN = f"py:{ROOT / 'examples/kuhn_poker/kuhn_poker.py'}:GAME"


def test_filling_up_the_minibatches_changes_no_gradient():
    config = tiny_config(network={"hidden": [16], "predict_cards": True})
    config["ppo"] |= {"magnet": 0.1, "exploration": 0.1}
    plain, filled = trainer_for(config), trainer_for(config, Rehearsal())
    assert filled.advance() == pytest.approx(plain.advance(), rel=1e-3, abs=1e-6)
    torch.testing.assert_close(filled.policy().tensors(), plain.policy().tensors(), rtol=0, atol=1e-4)


@pytest.mark.parametrize("acceleration", [None, Rehearsal()], ids=["cpu", "fixed shapes"])
def test_each_closed_decision_counts_once_in_each_epoch(acceleration, monkeypatch):
    ppo = {"num_envs": 300, "batch_size": 600, "minibatch_size": 100, "epochs": 2}
    trainer = trainer_for(tiny_config("dreierschnapsen", opponents=["self", "random"], ppo=ppo), acceleration)
    loss, counted = trainer.ppo._loss, []

    def noting(columns, rows, shares):
        counted.extend(rows[shares[0] > 0].tolist())
        return loss(columns, rows, shares)

    monkeypatch.setattr(trainer.ppo, "_loss", noting)
    for _ in range(4):
        counted.clear()
        trainer.rollout.collect(np.random.default_rng(0))
        trainer.ppo.update(0, 0)
        assert (
            sorted(counted)
            == trainer.rollout.experience.closed.flatten().nonzero().repeat(1, 2).flatten().tolist()
        )
        trainer.rollout.experience.carry_over()


@pytest.mark.parametrize("opponent", ["rule", "network"])
def test_an_opponent_plays_a_whole_block_as_it_does_its_own_rows(opponent, tmp_path):
    if opponent == "network":
        policy = opinionated_policy("schnapsen", history="cards", derived=True, read_options=True)
        policy.input_range[1, :40] = 0.5
        (tmp_path / "p.safetensors").write_bytes(policy.to_bytes())
        opponent = f"{tmp_path / 'p.safetensors'}:greedy=true"
    config = tiny_config(opponents=["self", opponent])
    by_rows, by_block = trainer_for(config), trainer_for(config, Rehearsal())
    for trainer in (by_rows, by_block):
        trainer.rollout.collect(np.random.default_rng(0))
    assert by_block.rollout.results() == by_rows.rollout.results()
    torch.testing.assert_close(by_block.rollout.experience.columns, by_rows.rollout.experience.columns)


def test_sampling_opponents_of_a_whole_block_have_their_true_strength():
    ppo = {"num_envs": 512, "batch_size": 40_000}
    config = tiny_config(opponents=["random", "past"], ppo=ppo)
    config["network"] = cardzoo.load_agent("ppo", "schnapsen").info.network.model_dump()
    trainer = trainer_for(config, Rehearsal())
    trainer.start_from("ppo")
    trainer.rollout.collect(np.random.default_rng(0))
    means = {name: total / games for name, (total, games) in trainer.rollout.results().items()}
    expected = cardzoo.evaluate("ppo", "random", "schnapsen", deals=1000).mean_payoff
    assert means == pytest.approx({"random": expected, "past": 0}, abs=0.2)


def test_a_device_that_plays_differently_is_found_out():
    class Faulty(RecordingDevice):
        def launch(self, function, rows, *arguments):
            super().launch(function, rows, *arguments)
            if len(self.launches) == 30:
                arguments[7][3, 5] += 1e-6  # one feature of one observation

    games = trainer_for(tiny_config()).rollout.games
    require_same_play(games, RecordingDevice(), whole_tables=True)
    with pytest.raises(NotForGpuError, match="does not give the CPU's arrays"):
        require_same_play(games, Faulty(), whole_tables=False)


@pytest.mark.slow
@each_game
def test_every_kernel_compiles_for_a_gpu(game):
    rehearsal, network = Rehearsal(), {"hidden": [8], "history": "sequence", "predict_cards": True}
    opponents = ["self", "rule", "random", "past", "ppo-v2:greedy=true"]
    trainer_for(tiny_config(game, network=network, opponents=opponents), rehearsal).advance()
    for history in (False, True):
        games = cardzoo.make_batch(game, 2, history=history).games.on(rehearsal.device)
        games.deal(games.all), games.update_turns(), games.observe_whole_tables("mover")
        games.advance(np.full(2, -1), games.empty_step(), halted=np.zeros(1, np.bool_))
    code = dict(rehearsal.device.compile_for_a_gpu())
    assert code.keys() >= {
        "advance",
        "deal_rows",
        "follow_rules",
        "_gather",
        "_add_planes",
        "_decide",
        "_advantages",
    }
    assert all(b"\0\x7fELF" in each for each in code.values())


@pytest.mark.slow
def test_a_users_game_compiles_for_a_gpu(own_registry):
    rehearsal = Rehearsal()
    trainer_for(tiny_config(KUHN, opponents="rule"), rehearsal).advance()
    assert dict(rehearsal.device.compile_for_a_gpu()).keys() >= {"advance", "follow_rules"}


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_gpu_without_one_says_what_is_missing():
    with pytest.raises(
        cardzoo.CardzooError, match="needs an NVIDIA GPU, its driver and a CUDA build of torch"
    ):
        cardzoo.make_batch("schnapsen", 4, device="cuda")
    with pytest.raises(cardzoo.CardzooError, match="device must be 'cpu', 'cuda' or"):
        cardzoo.make_batch("schnapsen", 4, device="gpu")
