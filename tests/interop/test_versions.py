"""The tour, on all the lower bounds of pyproject.toml together, and on the newest releases.

They are laid over the installed torch, whose own lower bound is not tested: it would be gigabytes of CUDA.
"""

import sys
import tomllib
from importlib.metadata import distributions

import pytest
from interop.processes import PIP, ROOT, run
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

NOT_ON_THE_TOUR = ("dev", "docs", "cuda", "openspiel", "onnx")
"""The lower bounds of the last three are the versions that the other tests run on."""
STATISTICS = "tests/envs/test_gym_contracts.py::test_recorded_returns_and_lengths_are_true"


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for_users = [each for name in extras if name not in NOT_ON_THE_TOUR for each in extras[name]]
    bounds = {}
    for each in map(Requirement, [*project["dependencies"], *for_users]):
        (bounds[each.name],) = (bound.version for bound in each.specifier if bound.operator == ">=")
    del bounds["torch"]
    return bounds


def take_the_tour(requirements, folder):
    overlay = folder / "overlay"
    run(*PIP, "install", "--quiet", "--no-compile", "--target", overlay, *requirements, cwd=folder)
    installed = {canonicalize_name(each.name): each.version for each in distributions(path=[str(overlay)])}
    assert "tensorflow" not in installed

    python = {"cwd": folder, "PYTHONPATH": overlay}
    in_use = run(sys.executable, "-c", "import numba; print(numba.__version__)", **python)
    assert in_use.strip() == installed["numba"]
    settings = ("-q", "-p", "no:cacheprovider", f"--basetemp={folder / 'tests'}")
    run(
        sys.executable, "-m", "pytest", ROOT / "tests/interop/tour.py", ROOT / STATISTICS, *settings, **python
    )


def test_the_oldest_libraries(tmp_path):
    take_the_tour([f"{name}=={version}" for name, version in lower_bounds().items()], tmp_path)


@pytest.mark.newest
def test_the_newest_libraries(tmp_path):
    take_the_tour(lower_bounds(), tmp_path)
