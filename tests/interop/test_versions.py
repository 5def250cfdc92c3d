"""The env tests, on the oldest gymnasium and pettingzoo that pyproject.toml allows and on the newest."""

import sys
import tomllib
from importlib.metadata import distributions

import pytest
from interop.processes import PIP, ROOT, run
from packaging.requirements import Requirement
from packaging.version import Version

LIBRARIES = ("gymnasium", "pettingzoo")


def oldest_declared():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return {
        each.name: Version(bound.version)
        for each in map(Requirement, declared)
        for bound in each.specifier
        if each.name in LIBRARIES and bound.operator == ">="
    }


@pytest.mark.parametrize("age", ["oldest", "newest"])
def test_env_tests_pass(age, tmp_path):
    oldest, overlay = oldest_declared(), tmp_path / "overlay"
    wanted = [
        f"{name}=={oldest[name]}" if age == "oldest" else f"{name}>{oldest[name]}" for name in LIBRARIES
    ]
    run(*PIP, "install", "--no-deps", "--target", overlay, *wanted, cwd=tmp_path)
    installed = {each.name.lower(): each.version for each in distributions(path=[str(overlay)])}

    in_use = "import gymnasium, pettingzoo; print(gymnasium.__version__, pettingzoo.__version__)"
    versions = run(sys.executable, "-c", in_use, cwd=ROOT, PYTHONPATH=overlay).split()
    assert versions == [installed[name] for name in LIBRARIES]
    settings = ("-q", "-p", "no:cacheprovider", f"--basetemp={tmp_path / 'tests'}")
    tests = ("tests/envs/adapters",)
    print(versions, run(sys.executable, "-m", "pytest", *tests, *settings, cwd=ROOT, PYTHONPATH=overlay))
