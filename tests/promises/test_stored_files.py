"""Files that the first release wrote. They never change, and every later release must open them."""

import json
import shutil

import pytest
import safetensors.torch
import torch
from tiny_runs import ROOT, metrics

import cardzoo
from cardzoo.training.config_files import load_config
from cardzoo.training.distributed import Ranks
from cardzoo.training.resume import read_saved, restore
from cardzoo.training.trainer import Trainer

STORED = ROOT / "tests" / "fixtures" / "0.1"
EXPECTED = json.loads((STORED / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED["probabilities"])
def test_a_checkpoint_plays_as_it_did(name):
    agent = cardzoo.load_agent(STORED / name)
    step = cardzoo.make_batch(agent.game, 2, seed=0, **agent.options).reset()
    probabilities = agent.probabilities(step.observation, step.action_mask)[step.action_mask == 1]
    assert probabilities.tolist() == pytest.approx(EXPECTED["probabilities"][name], abs=1e-4)


def test_a_config_means_what_it_did():
    def flat(config):
        sections = {key: value for key, value in config.items() if isinstance(value, dict)}
        inner = {f"{section}.{key}": each for section in sections for key, each in sections[section].items()}
        return {key: value for key, value in config.items() if key not in sections} | inner

    for source in (STORED / "config.yaml", STORED / "run"):
        assert flat(load_config(source).resolved()).items() >= flat(EXPECTED["config"]).items()


def test_a_run_is_restored_whole():
    """The weights, the optimiser, the pool, the games in progress and the open decisions."""
    file = STORED / "run" / "resume.safetensors"
    trainer = Trainer(load_config(STORED / "run"), Ranks(torch.device("cpu")))
    restore(trainer, read_saved(file).state, file)
    stored, restored = safetensors.torch.load_file(file), trainer.snapshot()
    assert (trainer.updates, trainer.steps, len(trainer.opponents.pool)) == (4, 1037, 2)
    torch.testing.assert_close({name: restored[name] for name in stored}, stored, rtol=0, atol=0)


def test_a_run_goes_on_where_it_stopped(tmp_path):
    folder = shutil.copytree(STORED / "run", tmp_path / "run")
    before = metrics(folder)
    cardzoo.train(folder, resume=True, overrides={"total_steps": before[-1]["step"] + 1})
    *kept, row = metrics(folder)
    assert kept == before
    assert row["update"] == 5 and row["step"] >= before[-1]["step"] + 256
