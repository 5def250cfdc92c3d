import pytest
import torch
from tiny_runs import tiny_config, trainer_for

import cardzoo
from cardzoo.training.optimizers import Adam, Muon, Soap


def error_after_fitting(optimizer_class):
    """Of a regression on inputs that differ only a little."""
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 1, generator=generator) + 0.02 * torch.randn(256, 8, generator=generator)
    truth = torch.randn(3, 8, generator=generator)
    weights = torch.zeros(3, 8, requires_grad=True)
    optimizer = optimizer_class({"weights": weights})
    for step in range(300):
        optimizer.backward((inputs @ (weights - truth).T).square().mean())
        optimizer.step(torch.tensor(0.05 * (1 - step / 300)))
    return (weights - truth).abs().mean().item()


def test_soap_learns_what_lies_in_small_differences_between_inputs():
    assert error_after_fitting(Soap) < 0.1 * error_after_fitting(Adam)


def test_adam_is_torchs():
    ours, torchs = (torch.ones(3, 2, requires_grad=True) for _ in range(2))
    optimizer, reference = Adam({"weights": ours}), torch.optim.Adam([torchs], 0.1, eps=1e-5)
    for gradient in torch.randn(5, 3, 2, generator=torch.Generator().manual_seed(0)):
        optimizer.gradient[:], torchs.grad = gradient.flatten(), gradient
        optimizer.step(torch.tensor(0.1)), reference.step()
    torch.testing.assert_close(ours, torchs)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_as_torchs_does_after_its_warm_up(shape):
    ours, torchs = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimizer = Muon({"weights": ours})
    optimizer.states[0]["step"] += 1000
    reference = torch.optim.Muon([torchs], 0.1, weight_decay=0, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(5, *shape, generator=torch.Generator().manual_seed(0)):
        optimizer.gradient[:], torchs.grad = gradient.flatten(), gradient
        optimizer.step(torch.tensor(0.1)), reference.step()
    assert (ours - torchs).norm() < 0.03 * torchs.norm()  # torch's is in bfloat16


def test_weight_decay_shrinks_weights_that_get_no_gradient():
    ppo = {
        "num_envs": 32,
        "batch_size": 256,
        "minibatch_size": 64,
        "learning_rate": 0.01,
        "weight_decay": 0.5,
    }
    trainer = trainer_for(tiny_config(ppo=ppo))
    from_the_score = trainer.network.layers[0].weight.detach()[:, -1]
    before = from_the_score.clone()
    trainer.advance()
    torch.testing.assert_close(from_the_score, before * 0.995**4)


@pytest.mark.parametrize("optimizer", ["soap", "muon"])
def test_a_divergence_is_reported_as_with_adam(optimizer, tmp_path):
    overrides = [f"ppo.optimizer={optimizer}", "ppo.learning_rate=1e30", "ppo.minibatch_size=16"]
    with pytest.raises(cardzoo.CardzooError, match="Training diverged"):
        cardzoo.train(tiny_config(), tmp_path, overrides=overrides)
