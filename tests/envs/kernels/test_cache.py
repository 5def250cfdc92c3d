"""Real processes over a small program whose kernels lie in three files."""

import os
import subprocess
import sys

import pytest

FILES = {
    "constants.py": "BONUS = 1\n",
    "inner.py": """
import constants
from cardzoo.envs.kernels.jit import kernel

@kernel
def add_bonus(number):
    return number + constants.BONUS
""",
    "main.py": """
import numba
from inner import add_bonus
from cardzoo.envs.kernels.jit import kernel

def times(factor):
    @kernel
    def scaled(number):
        return add_bonus(number) * factor
    return scaled

@kernel
def never_called(number):
    return number

print(times(2)(10), times(3)(10), repr(numba.config.CACHE_DIR))
""",
}


@pytest.fixture
def run(tmp_path):
    for name, source in FILES.items():
        (tmp_path / name).write_text(source)

    def start(*arguments, cache=tmp_path / "cache", **variables):
        environment = os.environ | {"CARDZOO_CACHE_DIR": str(cache), "NUMBA_CACHE_DIR": "mine"} | variables
        command = [sys.executable, "-B", *(arguments or ["main.py"])]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True
        )
        start.stderr = result.stderr
        *numbers, numba_setting = result.stdout.split()
        assert numba_setting == "'mine'"
        return [int(each) for each in numbers], result.stderr.count("compiling")

    return start


@pytest.mark.slow
def test_kernels_compile_once_and_again_when_another_file_changes(run, tmp_path):
    assert run() == ([22, 33], 1)
    assert run() == ([22, 33], 0)
    assert {path.name.rpartition("_")[0] for path in (tmp_path / "cache").iterdir()} == {
        "add_bonus",
        "scaled",
    }

    (tmp_path / "constants.py").write_text("BONUS = 2\n")
    assert run() == ([24, 36], 1)
    (tmp_path / "inner.py").write_text(FILES["inner.py"].replace("number +", "number -"))
    assert run() == ([16, 24], 1)
    assert run(NUMBA_BOUNDSCHECK="1") == ([16, 24], 1)


@pytest.mark.slow
def test_a_damaged_or_unwritable_cache_only_costs_a_compile(run, tmp_path):
    run()
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-20])
    assert run() == ([22, 33], 1)
    assert "is kept in" in run.stderr
    assert run(cache=tmp_path / "main.py" / "cache") == ([22, 33], 1)
    assert "can't be written" in run.stderr and "is kept" not in run.stderr


@pytest.mark.slow
def test_a_kernel_from_no_importable_module_runs_twice(run):
    assert [run("-c", "exec(open('main.py').read(), {})")[0] for _ in range(2)] == [[22, 33]] * 2


@pytest.mark.slow
def test_an_edited_overload_runs_as_edited(run, tmp_path):
    program = """
import numba
from numba.extending import overload
from cardzoo.envs.kernels.jit import kernel

def bonus(): ...

@overload(bonus)
def bonus_in_kernels():
    return lambda: BONUS

@kernel
def total():
    return 10 + bonus()

print(total(), repr(numba.config.CACHE_DIR))
"""
    for bonus in (1, 2):
        (tmp_path / "main.py").write_text(program.replace("BONUS", str(bonus)))
        assert run()[0] == [10 + bonus] and "compile at every start" in run.stderr


@pytest.mark.slow
def test_an_edited_signature_is_compiled_again(run, tmp_path):
    for result, expected in [("int8", [44, 88]), ("int64", [300, 600])]:
        helper = f"import numba\nadd_bonus = numba.njit('{result}(int64)')(lambda number: 30 * number)"
        (tmp_path / "inner.py").write_text(helper)
        (tmp_path / "main.py").write_text(FILES["main.py"].replace("times(3)", "times(1)"))
        assert run() == (expected[::-1], 1)


@pytest.mark.slow
def test_kernels_that_call_each_other_run_twice(run, tmp_path):
    program = """
import numba
from cardzoo.envs.kernels.jit import kernel

@kernel
def ping(number):
    return 0 if number == 0 else 1 + pong(number - 1)

@kernel
def pong(number):
    return 0 if number == 0 else 10 + ping(number - 1)

print(ping(3), repr(numba.config.CACHE_DIR))
"""
    (tmp_path / "main.py").write_text(program)
    assert [run()[0] for _ in range(2)] == [[12]] * 2
