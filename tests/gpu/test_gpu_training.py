"""Training on a GPU: `make test-gpu`."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from policies import OWN_HISTORY_NETWORK, OWN_NETWORKS, decisions
from setups import each_game
from tiny_runs import NO_ANNEALING, ROOT, metrics, tiny_config, trainer_for

import cardzoo
from cardzoo.training import gpu

pytestmark = pytest.mark.gpu
EXTENSIONS = f"py:{ROOT / 'examples/extensions'}"
MIX = ["self", "past", "rule", "random", "ppo-v1"]
FEATURES = {
    "plain": {},
    "variants": {
        "variants": [{}, {"options": {"episode": "match", "cards": [20, 24]}}],
        "network": {"read_options": True, "history": "cards", "derived": True, "kind": "per_suit"},
        "ppo": {"optimizer": "muon", "weight_decay": 0.1, "exploration": 0.1, "payoff_exponent": 0.5},
        "precision": "bfloat16",
    },
    "opponents": {"opponents": MIX, "pool": {"every": 1500}, "ppo": {"magnet": 0.1, "optimizer": "soap"}},
    "search": {"opponents": ["self", "rule", "search:budget=20"], "network": {"predict_cards": True}},
    "sequence": {"network": {"history": "sequence", "sequence_width": 8}, "precision": "bfloat16"},
    "own network": {"network": OWN_HISTORY_NETWORK, "opponents": ["self", "past"]},
    "uncapturable": {"network": {"factory": f"{OWN_NETWORKS}:Branching"}},
    "critic": {"ppo": {"extension": f"{EXTENSIONS}/all_seeing_critic.py:AllSeeingCritic"}},
}


def config_with(changes, game="schnapsen"):
    config = tiny_config(game, device="cuda")
    sections = {name: config[name] | changes.get(name, {}) for name in ("network", "ppo")}
    return config | changes | sections | {"ppo": sections["ppo"] | NO_ANNEALING}


@pytest.mark.parametrize("changes", FEATURES.values(), ids=FEATURES)
def test_graphs_change_nothing_and_resuming_is_exact(changes):
    """A restored trainer makes its first update without graphs, where the other replays them."""
    whole, resumed = trainer_for(config_with(changes)), trainer_for(config_with(changes))
    assert whole.rollout.games.states.is_cuda
    whole.advance(), whole.advance()
    resumed.restore(whole.snapshot())
    for _ in range(2):
        assert resumed.advance() == pytest.approx(whole.advance(), rel=1e-3, abs=1e-5)
    torch.testing.assert_close(resumed.snapshot(), whole.snapshot(), rtol=1e-3, atol=1e-4)


@each_game
def test_a_rollout_is_the_cpus(game):
    network = {"history": "cards", "derived": True, "predict_cards": True}
    config = config_with({"network": network, "opponents": ["self", "rule", "ppo-v2:greedy=true"]}, game)
    on_gpu, on_cpu = trainer_for(config), trainer_for(config | {"device": "cpu"})
    for trainer in (on_gpu, on_cpu):
        trainer.rollout.collect(np.random.default_rng(0))
    found, expected = (each.rollout.experience for each in (on_gpu, on_cpu))
    torch.testing.assert_close(found.columns, expected.columns, check_device=False)
    torch.testing.assert_close(found.advantages(0.9), expected.advantages(0.9), check_device=False)


@pytest.mark.parametrize("has_extra", [True, False], ids=["with the extra", "without"])
def test_it_learns(has_extra, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(gpu, "has_extra", lambda: has_extra)
    ppo = {"num_envs": 1024, "batch_size": 8192, "minibatch_size": 1024, "learning_rate": 4e-3}
    config = tiny_config(device="cuda", total_steps=500_000, checkpoint_every=10**6, ppo=ppo)
    assert cardzoo.evaluate(cardzoo.train(config, tmp_path), "random", deals=2000).ci95[0] > 1
    assert ('pip install ".[cuda]"' in caplog.text) != has_extra


@pytest.mark.parametrize("run", ["0.1/run", "0.2/run"])
def test_a_released_run_moves_to_the_gpu_and_back(run, tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures" / run, tmp_path / "run")
    for device in ("cuda", "cpu"):
        before = metrics(folder)
        cardzoo.train(
            folder, resume=True, overrides={"total_steps": before[-1]["step"] + 600, "device": device}
        )
        assert metrics(folder)[: len(before)] == before and len(metrics(folder)) > len(before) + 1


def test_a_game_that_only_the_cpu_can_play_stays_there(tmp_path, own_registry, caplog):
    source = (ROOT / "examples/kuhn_poker/kuhn_poker.py").read_text("utf-8")
    helper = "@kernel\ndef both():\n    return 3 + (np.random.random() > 1)\n\nclass Options("
    source = source.replace("class Options(", helper).replace("only(PASS) | only(BET)", "both()")
    (tmp_path / "kuhn.py").write_text(source.replace('"kuhn_poker"', '"allocating_kuhn"'), "utf-8")
    game = f"py:{tmp_path / 'kuhn.py'}:GAME"
    assert trainer_for(tiny_config(game, device="cuda")).advance()["step"] == 1024
    assert "The games run on the CPU" in caplog.text
    with pytest.raises(cardzoo.CardzooError, match="can't be compiled for a GPU"):
        cardzoo.make_batch(game, 4, device="cuda").reset()


def test_a_policy_gives_the_same_probabilities_there():
    policy, seen = cardzoo.load_agent("ppo-v2", "schnapsen"), decisions("schnapsen")
    expected = policy.probabilities(*seen)
    np.testing.assert_allclose(policy.to("cuda").probabilities(*seen), expected, atol=1e-4)


TWO_RANKS = """
import torch, torch.distributed as dist
from tiny_runs import tiny_config, trainer_for

dist.init_process_group("gloo")  # unlike NCCL, it lets ranks share a GPU
trainer = trainer_for(tiny_config(device="cuda", opponents=["self", "rule"]))
for _ in range(4):
    trainer.advance()
weights = trainer.ranks.gather(trainer.policy().tensors())
if trainer.ranks.leads:
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert trainer.steps > 7 * 1024
dist.destroy_process_group()
"""


def test_two_ranks_keep_the_same_weights(tmp_path):
    (script := tmp_path / "ranks.py").write_text(
        f"import sys; sys.path.append({str(ROOT / 'tests/helpers')!r}){TWO_RANKS}"
    )
    command = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
        script,
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert result.returncode == 0, result.stderr
