import torch
from tiny_runs import NO_ANNEALING, metrics, tiny_config, trainer_for

import cardzoo


def with_magnet(**ppo):
    config = tiny_config()
    config["ppo"] |= NO_ANNEALING | ppo
    return config


def test_it_moves_its_share_of_the_way_in_each_update():
    trainer = trainer_for(with_magnet(magnet=0.1, magnet_rate=0.25))
    before = trainer.network.head.weight.detach().clone()
    trainer.advance()
    expected = 0.75 * before + 0.25 * trainer.network.head.weight.detach()
    torch.testing.assert_close(trainer.model.magnet.network.head.weight, expected, rtol=0, atol=1e-7)


def test_a_strong_magnet_holds_the_policy():
    def drift(weight):
        trainer = trainer_for(with_magnet(magnet=weight, magnet_rate=0))
        return [trainer.advance() for _ in range(8)][-1]["magnet_kl"]

    assert 0 < drift(10) < drift(1e-6) / 5


def test_resuming_is_exact(tmp_path):
    config, whole, broken = with_magnet(magnet=1, magnet_rate=0.3), tmp_path / "whole", tmp_path / "broken"
    cardzoo.train(config, whole)
    cardzoo.train(config, broken, overrides={"total_steps": 2000})
    cardzoo.train(config, broken, resume=True)
    assert (whole / "policy.safetensors").read_bytes() == (broken / "policy.safetensors").read_bytes()
    assert metrics(whole)[-1]["magnet_kl"] == metrics(broken)[-1]["magnet_kl"]
