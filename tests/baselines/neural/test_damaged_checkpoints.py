"""Policy files that are not what they should be. test_policy.py has the plainest cases."""

import io
import json
import os
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from tiny_runs import tiny_config

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.neural.checkpoint import POLICY_FORMAT, make_header, read_info


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sent.safetensors"


def rewrite(trained, file, *, tensors=lambda tensors: tensors, **changes):
    header = make_header(POLICY_FORMAT, read_info(trained.path).model_dump() | changes)
    weights = safetensors.torch.load_file(trained.path / "policy.safetensors")
    file.write_bytes(safetensors.torch.save(tensors(weights), header))


def assert_refused(file, cause):
    with pytest.raises(CardzooError, match=cause) as refusal:
        cardzoo.load_agent(file)
    assert str(file) in str(refusal.value)


def test_pickles_are_never_opened(file, tmp_path):
    torch.save(Trap(tmp_path / "ran"), archive := io.BytesIO())
    for content in (pickle.dumps(Trap(tmp_path / "ran")), archive.getvalue()):
        file.write_bytes(content)
        assert_refused(file, "not a whole safetensors file. Error while deserializing header")
        for use in ({"opponents": file}, {"eval": {"opponents": [file]}}):
            with pytest.raises(CardzooError, match="not a whole safetensors file"):
                cardzoo.train(tiny_config(**use), tmp_path / "run")
    assert sorted(tmp_path.iterdir()) == [file]


def test_a_file_cut_anywhere_is_refused(trained, file):
    whole = (trained.path / "policy.safetensors").read_bytes()
    for length in (0, 9, 100, 1000, len(whole) // 2, len(whole) - 1):
        file.write_bytes(whole[:length])
        assert_refused(file, "not a whole safetensors file")


def test_damaged_weights_are_found_by_the_checksum(trained, file):
    whole = (trained.path / "policy.safetensors").read_bytes()
    for damaged in (whole[:-8192] + bytes(8192), whole[:-4] + bytes([whole[-4] ^ 1]) + whole[-3:]):
        file.write_bytes(damaged)
        assert_refused(file, "don't match their checksum")


def test_the_checksum_is_outside_the_description_that_the_first_release_reads(trained):
    with safetensors.safe_open(trained.path / "policy.safetensors", "numpy") as opened:
        metadata = opened.metadata()
    assert metadata.keys() == {"cardzoo", "cardzoo_checksum"}
    assert " ".join(json.loads(metadata["cardzoo"])) == "format format_version game options network steps"


def test_a_huge_header_is_not_parsed(file):
    file.write_bytes((2**24 + 1).to_bytes(8, "little") + bytes(2**24 + 1))
    assert_refused(file, "header of 16,777,217 bytes")


def test_a_resume_file_a_pipe_and_a_huge_file(trained, file, tmp_path):
    assert_refused(trained.path / "resume.safetensors", "it is a 'cardzoo-resume' file")
    os.mkfifo(tmp_path / "pipe")
    assert_refused(tmp_path / "pipe", "a pipe")
    with file.open("wb") as sparse:
        sparse.truncate(2**30 + 1)
    assert_refused(file, "too large")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"game": "schnapsen-v1"}, "'schnapsen-v1', an env version that this cardzoo does not have"),
        ({"game": "snip_snap_snorum-v0", "options": {}}, "don't fit"),
        ({"options": {"rules": "tirol"}}, "damaged header.*'tirol'"),
        ({"options": json.loads('{"a":' * 40 + "1" + "}" * 40)}, "nested more than 32 deep"),
        ({"options": {"rules": [0] * 20_000}}, "more than 10,000 values"),
        ({"network": {"hidden": [10**9]}}, "network.hidden"),
        ({"network": {"ignore": ["nothing"]}}, "network.ignore"),
        ({"network": {"factory": "py:os:abort"}}, "may not name code"),
        ({"tensors": lambda all: all | {"input_range": all["input_range"] * torch.nan}}, "not finite"),
        ({"tensors": lambda all: all | {"extra": torch.zeros(1)}}, "'extra' is .* should be absent"),
        ({"tensors": lambda all: all | {"input_range": torch.zeros(1)}}, "'input_range' is"),
        ({"tensors": lambda all: {name: each.double() * 1e100 for name, each in all.items()}}, "not finite"),
        (
            {"tensors": lambda all: {name: each.to(torch.float8_e5m2) for name, each in all.items()}},
            "F8_E5M2",
        ),
    ],
)
def test_a_header_or_tensors_that_are_wrong(trained, file, changes, cause):
    rewrite(trained, file, **changes)
    assert_refused(file, cause)


def test_a_giant_network_is_refused_without_being_built(trained, file, monkeypatch):
    rewrite(trained, file, network={"hidden": [8192] * 32})
    built_on = set()
    monkeypatch.setattr(torch.nn.init, "uniform_", lambda weights, **_: built_on.add(weights.device.type))
    monkeypatch.setattr(torch.nn.init, "orthogonal_", lambda *_, **__: None)
    assert_refused(file, "don't fit")
    assert built_on == {"meta"}


def test_weights_in_half_precision_play_much_the_same(trained, file):
    rewrite(trained, file, tensors=lambda all: {name: each.bfloat16() for name, each in all.items()})
    step = cardzoo.make_batch("schnapsen", 16, seed=0, rules="standard").reset()
    half, full = (cardzoo.load_agent(each).probabilities(*step[:2]) for each in (file, trained))
    np.testing.assert_allclose(half, full, atol=0.02)


@pytest.mark.parametrize("greedy", [False, True])
def test_weights_that_overflow_give_an_error_and_no_move(trained, file, greedy):
    rewrite(trained, file, tensors=lambda all: {name: each * 1e30 for name, each in all.items()})
    step = cardzoo.make_batch("schnapsen", 16, seed=0).reset()
    with pytest.raises(CardzooError, match="its weights have diverged"):
        cardzoo.load_agent(file, greedy=greedy).act(*step[:2])
