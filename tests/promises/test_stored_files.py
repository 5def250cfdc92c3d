"""Files that releases wrote. They never change, and every later release must open them."""

import json
import shutil

import pytest
import safetensors.torch
import torch
from tiny_runs import ROOT, metrics, trainer_for

import cardzoo
from cardzoo.training.config_files import load_config
from cardzoo.training.resume import read_saved, restore


@pytest.fixture(params=["0.1", "0.2"])
def stored(request):
    return ROOT / "tests" / "fixtures" / request.param


@pytest.fixture
def expected(stored):
    return json.loads((stored / "expected.json").read_text("utf-8"))


def test_a_checkpoint_plays_as_it_did(stored, expected):
    assert expected["probabilities"]
    for name, chances in expected["probabilities"].items():
        agent = cardzoo.load_agent(stored / name)
        batch = cardzoo.make_batch(agent.game, 2, seed=0, history=True, **agent.options)
        step = batch.reset()
        probabilities = agent.probabilities(step.observation, step.action_mask, batch.history())
        assert probabilities[step.action_mask == 1].tolist() == pytest.approx(chances, abs=1e-4)


def test_a_config_means_what_it_did(stored, expected):
    def flat(config):
        sections = {key: value for key, value in config.items() if isinstance(value, dict)}
        inner = {f"{section}.{key}": each for section in sections for key, each in sections[section].items()}
        return {key: value for key, value in config.items() if key not in sections} | inner

    for source in (stored / "config.yaml", stored / "run"):
        assert flat(load_config(source).resolved()).items() >= flat(expected["config"]).items()


def test_a_run_is_restored_whole(stored):
    """The weights, the optimiser, the magnet, the pool, the games in progress and the open decisions."""
    file, trainer = stored / "run" / "resume.safetensors", trainer_for(stored / "run")
    restore(trainer, read_saved(file).state, file)
    saved, restored = safetensors.torch.load_file(file), trainer.snapshot()
    saved["rank/0/experience/rewards"].zero_()  # an open decision has none, so these were never read
    if "magnet/input_range" in saved:  # which was a copy of the policy's
        restored["magnet/input_range"] = restored["policy/input_range"]
    assert (trainer.updates, trainer.steps) == (4, metrics(stored / "run")[-1]["step"])
    torch.testing.assert_close(restored, saved, rtol=0, atol=0)


def test_a_run_goes_on_where_it_stopped(stored, tmp_path):
    folder = shutil.copytree(stored / "run", tmp_path / "run")
    before = metrics(folder)
    cardzoo.train(folder, resume=True, overrides={"total_steps": before[-1]["step"] + 1})
    *kept, row = metrics(folder)
    assert kept == before
    assert row["update"] == 5 and row["step"] == before[-1]["step"] + 256
