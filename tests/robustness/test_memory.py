"""Work that can't fit in memory is refused before it allocates."""

import re

import pytest
from setups import each_game
from tiny_runs import tiny_config

import cardzoo
from cardzoo import CardzooError
from cardzoo.envs import memory


@pytest.fixture
def small_machine(monkeypatch):
    """So that a check which failed would cost a few GB at most."""
    monkeypatch.setattr(memory, "memory_limit", lambda: 10**8)


@each_game
def test_a_batch_beyond_this_machine(game):
    with pytest.raises(CardzooError, match=r"num_envs=1,000,000,000,000 would allocate about .* GB"):
        cardzoo.make_batch(game, 10**12)
    with pytest.raises(CardzooError, match="num_envs must be a whole number"):
        cardzoo.make_batch(game, 10**400)


def test_the_limit_is_near_what_a_batch_takes(small_machine):
    with pytest.raises(CardzooError, match=r"only 0\.1 GB"):
        cardzoo.make_batch("schnapsen", 80_000)
    assert cardzoo.make_batch("schnapsen", 30_000).reset().observation.nbytes > 0.3e8


def test_an_evaluation(small_machine):
    with pytest.raises(CardzooError, match="deals=5,000,000 would allocate"):
        cardzoo.evaluate("random", "random", "schnapsen", deals=5_000_000)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("ppo.num_envs=1e5", "Lower ppo.num_envs"),
        ("ppo.batch_size=1e6", "Lower ppo.batch_size"),
        ("network.hidden=[2048,2048]", "Lower network.hidden"),
        ("opponents=past pool.size=5000 pool.every=1", "Lower pool.size"),
        ("eval.final_deals=1e7", "eval.final_deals: the run would allocate"),
        ("eval.final_deals=1e9", "eval.final_deals must be"),
        ("pool.size=1e18", "pool.size must be"),
        ("network.hidden=[8192,8192,8192]", "weights, and the limit is 100,000,000"),
    ],
)
def test_a_run_is_refused_by_the_key_to_lower(small_machine, tmp_path, overrides, cause):
    with pytest.raises(CardzooError, match=re.escape(cause)):
        cardzoo.train(tiny_config(), tmp_path / "run", overrides=overrides.split())
    assert not (tmp_path / "run").exists()


def test_the_limits_of_containers_and_job_schedulers_are_found(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/job\n3:cpu:/job\n0::/slurm/step\n",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": "1000\n",
        "sys/fs/cgroup/slurm/step/memory.max": "max\n",
        "sys/fs/cgroup/slurm/memory.max": "2000\n",
    }
    assert not list(memory.cgroup_limits(tmp_path))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(memory.cgroup_limits(tmp_path)) == [1000, 2000]
