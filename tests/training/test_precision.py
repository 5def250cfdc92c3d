import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tiny_runs import NO_ANNEALING, kept_decisions, tiny_config, trainer_for

import cardzoo

NETWORKS = [
    {"hidden": [16]},
    {"kind": "per_suit", "hidden": [16], "residual_blocks": 1, "history": "cards", "predict_cards": True},
    {"hidden": [16], "history": "sequence", "sequence_width": 8},
]


def first_values(network, precision):
    trainer = trainer_for(tiny_config(network=network, precision=precision))
    trainer.rollout.collect(np.random.default_rng(0))
    return kept_decisions(trainer)["values"][:32].numpy()


@pytest.mark.parametrize("network", NETWORKS, ids=["mlp", "per_suit", "sequence"])
def test_bfloat16_rounds_the_outputs_and_nothing_more(network):
    exact, rounded = (first_values(network, each) for each in ("float32", "bfloat16"))
    assert 0 < np.abs(exact - rounded).max() < 0.03 * np.abs(exact).max()


def test_a_run_in_bfloat16_keeps_its_weights_in_32_bits_and_resumes_exactly(tmp_path):
    config, magnet = tiny_config(precision="bfloat16", total_steps=2048), {"ppo.magnet": 0.1}
    config["ppo"] |= NO_ANNEALING
    whole = cardzoo.train(config, tmp_path / "whole", overrides=magnet)
    cardzoo.train(config, tmp_path / "parts", overrides=magnet | {"total_steps": 1024})
    parts = cardzoo.train(tmp_path / "parts", resume=True, overrides={"total_steps": 2048})
    tensors = [cardzoo.load_agent(run).tensors() for run in (whole, parts)]
    torch.testing.assert_close(*tensors, rtol=0, atol=0)
    # From the files, since loading a policy converts whatever it finds.
    saved, state = (load_file(whole.path / f"{name}.safetensors") for name in ("policy", "resume"))
    for weights in (saved.values(), [each for name, each in state.items() if name.startswith("policy/")]):
        assert {each.dtype for each in weights} == {torch.float32}
