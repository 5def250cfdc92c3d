import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from policies import OWN_HISTORY_NETWORK, OWN_NETWORKS, decisions, opinionated_policy
from setups import each_game
from tiny_runs import ROOT

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.neural.export import onnx_bytes

NETWORKS = [
    {"ignore": ["turn"], "greedy": True},
    {"sort_suits": False},
    {"history": "cards"},
    {"history": "cards", "kind": "per_suit", "predict_cards": True},
    {"history": "sequence", "kind": "per_suit"},
    {"derived": True, "residual_blocks": 1},
    OWN_HISTORY_NETWORK,
]

PLAY_WITHOUT_CARDZOO = """
import json, pathlib, sys
import numpy as np, onnxruntime

metadata = {}
for file in pathlib.Path().glob("*.onnx"):
    session, saved = onnxruntime.InferenceSession(file), np.load(file.with_suffix(".npz"))
    for rows in (slice(None), slice(100, 101)):
        inputs = {each.name: saved[each.name][rows] for each in session.get_inputs()}
        for name in ("probabilities", "value"):
            (output,) = session.run([name], inputs)
            np.testing.assert_allclose(output, saved[name][rows], rtol=0, atol=1e-4, err_msg=file.name)
    metadata[file.stem] = session.get_modelmeta().custom_metadata_map
assert not {"cardzoo", "torch"} & set(sys.modules)
print(json.dumps(metadata))
"""


@each_game
@pytest.mark.parametrize("network", NETWORKS, ids=range(len(NETWORKS)))
def test_the_module_is_the_whole_policy(game, network):
    policy, seen = opinionated_policy(game, **network), decisions(game)
    policy.input_range[1, ::7] = 0.25
    probabilities, values = policy.as_module()(*map(torch.from_numpy, seen))
    np.testing.assert_allclose(probabilities.detach(), policy.probabilities(*seen), atol=1e-5)
    np.testing.assert_allclose(values.detach(), policy.values(*seen), atol=1e-4)


def test_the_module_is_a_copy_that_can_be_trained_and_copes_with_finished_games():
    policy, (observations, masks, histories) = (
        opinionated_policy("schnapsen", history="cards"),
        decisions("schnapsen"),
    )
    module, masks[0] = policy.as_module(), 0
    probabilities, _ = module(*map(torch.from_numpy, (observations, masks, histories)))
    probabilities.square().sum().backward()
    assert not probabilities[0].any()
    assert all(each.grad.isfinite().all() and each.grad.any() for each in module.parameters())
    assert all(each.grad is None for each in policy.network.parameters())
    with pytest.raises(CardzooError, match="needs the order of play"):
        module(torch.from_numpy(observations), torch.from_numpy(masks))


def test_every_kind_of_network_plays_in_onnxruntime(command, tmp_path):
    pytest.importorskip("onnxruntime")
    (shipped := tmp_path / "shipped.onnx").write_text("an older export")
    arguments = ("export", "ppo", shipped, "--game", "schnapsen", "-o", "rules=standard")
    status, _, complaint = command(*arguments)
    assert status == 1 and "--overwrite" in complaint and shipped.read_text() == "an older export"
    assert command(*arguments, "--overwrite")[0] == 0
    assert str(ROOT).encode() not in shipped.read_bytes()

    policies = {
        "cards": opinionated_policy("snip_snap_snorum", history="cards", kind="per_suit", predict_cards=True),
        "sequence": opinionated_policy("dreierschnapsen", history="sequence", greedy=True),
        "own": opinionated_policy("schnapsen", sort_suits=False, **OWN_HISTORY_NETWORK),
    }
    for name, policy in policies.items():
        (tmp_path / f"{name}.onnx").write_bytes(onnx_bytes(policy))
    policies["shipped"] = cardzoo.load_agent("ppo", "schnapsen", rules="standard")
    for name, policy in policies.items():
        seen = decisions(policy.game, **policy.options)
        inputs = dict(zip(("observation", "action_mask", "history"), seen, strict=True))
        np.savez(
            tmp_path / name, **inputs, probabilities=policy.probabilities(*seen), value=policy.values(*seen)
        )

    played = subprocess.run(
        [sys.executable, "-c", PLAY_WITHOUT_CARDZOO], cwd=tmp_path, capture_output=True, text=True
    )
    assert played.returncode == 0, played.stderr
    metadata = json.loads(played.stdout)
    assert metadata.keys() == policies.keys() and metadata["sequence"]["mode"] == "greedy"
    assert metadata["shipped"]["game"] == "schnapsen-v0"
    assert json.loads(metadata["shipped"]["options"])["rules"] == "standard"


@pytest.mark.parametrize(
    ("network", "cause"), [("Branching", "torch can't export"), ("Counting", "one size of batch")]
)
def test_a_network_that_torch_cannot_export(network, cause):
    pytest.importorskip("onnxscript")
    with pytest.raises(CardzooError, match=cause):
        onnx_bytes(opinionated_policy("schnapsen", sort_suits=False, factory=f"{OWN_NETWORKS}:{network}"))


@pytest.mark.parametrize(
    ("agent", "name", "cause"),
    [
        ("rule", "a.onnx", "has no weights"),
        ("ppo", "policy.safetensors", "must end in .onnx"),
        ("ppo", "nowhere/a.onnx", "no folder"),
        ("ppo", "a.onnx", 'pip install ".[onnx]"'),
    ],
)
def test_refusals_write_nothing(command, tmp_path, monkeypatch, agent, name, cause):
    monkeypatch.setitem(sys.modules, "onnxscript", None)  # as Python marks a module that can't be imported
    status, _, complaint = command("export", agent, tmp_path / name, "--game", "schnapsen")
    assert status == 1 and cause in complaint and not list(tmp_path.iterdir())
