import pytest
import torch
from tiny_runs import tiny_config

import cardzoo
from cardzoo.training.config_files import load_config
from cardzoo.training.distributed import Ranks
from cardzoo.training.optimizers import Soap
from cardzoo.training.trainer import Trainer


def error_after_fitting(optimizer_class):
    """Of a regression on inputs that differ only a little."""
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 1, generator=generator) + 0.02 * torch.randn(256, 8, generator=generator)
    truth = torch.randn(3, 8, generator=generator)
    weights = torch.zeros(3, 8, requires_grad=True)
    optimizer = optimizer_class([weights])
    for step in range(300):
        optimizer.param_groups[0]["lr"] = 0.05 * (1 - step / 300)
        optimizer.zero_grad()
        (inputs @ (weights - truth).T).square().mean().backward()
        optimizer.step()
    return (weights - truth).abs().mean().item()


def test_it_learns_what_lies_in_small_differences_between_inputs():
    assert error_after_fitting(Soap) < 0.1 * error_after_fitting(torch.optim.Adam)


def test_weight_decay_shrinks_weights_that_get_no_gradient():
    ppo = {
        "num_envs": 32,
        "batch_size": 256,
        "minibatch_size": 64,
        "learning_rate": 0.01,
        "weight_decay": 0.5,
    }
    trainer = Trainer(load_config(tiny_config(ppo=ppo)), Ranks(torch.device("cpu")))
    from_the_score = trainer.network.layers[0].weight.detach()[:, -1]
    before = from_the_score.clone()
    trainer.advance()
    torch.testing.assert_close(from_the_score, before * 0.995**4)


def test_a_divergence_is_reported_as_with_adam(tmp_path):
    overrides = ["ppo.optimizer=soap", "ppo.learning_rate=1e30", "ppo.minibatch_size=16"]
    with pytest.raises(cardzoo.CardzooError, match="Training diverged"):
        cardzoo.train(tiny_config(), tmp_path, overrides=overrides)
