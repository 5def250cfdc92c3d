import math

import pytest
import torch
from tiny_runs import NO_ANNEALING, metrics, tiny_config

import cardzoo
from cardzoo.baselines.neural.networks import Mlp
from cardzoo.training.config_files import load_config
from cardzoo.training.distributed import Ranks
from cardzoo.training.ppo import Magnet
from cardzoo.training.trainer import Trainer


def with_magnet(**ppo):
    config = tiny_config()
    config["ppo"] |= NO_ANNEALING | ppo
    return config


def test_the_divergence_by_hand_over_legal_actions_and_real_choices():
    magnet = Magnet(Mlp(1, 3, [1]))  # uniform, for an input of 0
    logits, masks = torch.tensor([[math.log(3), 0, 9], [1, 2, 3]]), torch.tensor([[1, 1, 0], [0, 1, 0]])
    expected = 3 / 4 * math.log(3 / 2) + 1 / 4 * math.log(1 / 2)
    assert magnet.divergence([torch.zeros(2, 1)], logits, masks).item() == pytest.approx(expected)


def test_it_moves_its_share_of_the_way_in_each_update():
    trainer = Trainer(load_config(with_magnet(magnet=0.1, magnet_rate=0.25)), Ranks(torch.device("cpu")))
    before = trainer.network.head.weight.detach().clone()
    trainer.advance()
    expected = 0.75 * before + 0.25 * trainer.network.head.weight.detach()
    torch.testing.assert_close(trainer.magnet.network.head.weight, expected, rtol=0, atol=1e-7)


def test_a_strong_magnet_holds_the_policy():
    def drift(weight):
        config = load_config(with_magnet(magnet=weight, magnet_rate=0))
        trainer = Trainer(config, Ranks(torch.device("cpu")))
        return [trainer.advance() for _ in range(8)][-1]["magnet_kl"]

    assert 0 < drift(10) < drift(1e-6) / 5


def test_resuming_is_exact(tmp_path):
    config, whole, broken = with_magnet(magnet=1, magnet_rate=0.3), tmp_path / "whole", tmp_path / "broken"
    cardzoo.train(config, whole)
    cardzoo.train(config, broken, overrides={"total_steps": 2000})
    cardzoo.train(config, broken, resume=True)
    assert (whole / "policy.safetensors").read_bytes() == (broken / "policy.safetensors").read_bytes()
    assert metrics(whole)[-1]["magnet_kl"] == metrics(broken)[-1]["magnet_kl"]
