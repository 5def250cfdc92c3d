"""The choice of a device, for one of two ranks on a machine with so many GPUs."""

import pytest

import cardzoo
from cardzoo.training.distributed import choose_device


@pytest.fixture(autouse=True)
def second_of_two_ranks(monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    monkeypatch.setenv("LOCAL_RANK", "1")


@pytest.mark.parametrize(("gpus", "device"), [(0, "cpu"), (1, "cpu"), (2, "cuda:1")])
def test_auto_takes_a_gpu_only_if_each_rank_can_have_its_own(gpus, device, caplog):
    assert str(choose_device("auto", gpus)) == device
    assert ("this run uses the CPU" in caplog.text) == (gpus == 1)


def test_cuda_with_too_few_gpus_names_the_way_out():
    with pytest.raises(cardzoo.CardzooError, match=r"1 GPU\(s\) for 2 ranks.*device=cpu"):
        choose_device("cuda", 1)
