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
from cardzoo.baselines.neural.checkpoint import read_info
from cardzoo.baselines.neural.tensor_files import make_header


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "sent.safetensors"


def rewrite(trained, file, *, tensors=lambda tensors: tensors, **changes):
    header = make_header("cardzoo-policy", read_info(trained.path).model_dump() | changes)
    weights = safetensors.torch.load_file(trained.path / "policy.safetensors")
    file.write_bytes(safetensors.torch.save(tensors(weights), header))


def assert_refused(file, cause):
    with pytest.raises(CardzooError, match=cause) as refusal:
        cardzoo.load_agent(file)
    assert str(file) in str(refusal.value)


def test_pickles_are_named_and_never_opened(file, tmp_path):
    torch.save(Trap(tmp_path / "ran"), archive := io.BytesIO())
    for content, cause in [
        (pickle.dumps(Trap(tmp_path / "ran")), "a pickle"),
        (archive.getvalue(), "torch.save"),
    ]:
        file.write_bytes(content)
        assert_refused(file, f"{cause}.* never unpickles")
        for use in ({"opponents": file}, {"eval": {"opponents": [file]}}):
            with pytest.raises(CardzooError, match=cause):
                cardzoo.train(tiny_config(**use), tmp_path / "run")
    assert sorted(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it has 0 bytes"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"game: schnapsen\n", "some other kind of file"),
        ((2**31).to_bytes(8, "little") + b"{}", "header of 2,147,483,648 bytes"),
        ((5).to_bytes(8, "little") + b"{oops", "damaged"),
    ],
)
def test_other_files_are_told_apart(file, content, cause):
    file.write_bytes(content)
    assert_refused(file, cause)


def test_a_file_cut_anywhere_is_refused(trained, file):
    whole = (trained.path / "policy.safetensors").read_bytes()
    for length in (9, 100, 1000, len(whole) // 2, len(whole) - 1):
        file.write_bytes(whole[:length])
        assert_refused(file, "cut short")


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
    monkeypatch.setattr(
        torch.nn.init, "kaiming_uniform_", lambda weights, **_: built_on.add(weights.device.type)
    )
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
