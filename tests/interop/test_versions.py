"""The tour, on all the lower bounds of pyproject.toml together, and on the newest releases.

They are laid over the installed torch. Its own lower bound comes from conda-forge, whose build has no CUDA.
"""

import shutil
import sys
import sysconfig
import tomllib
from importlib.metadata import distributions

import pytest
from interop.processes import PIP, ROOT, run
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

NOT_ON_THE_TOUR = ("dev", "docs", "cuda", "openspiel", "onnx")
"""The lower bounds of the last three are the versions that the other tests run on."""
TOUR = ROOT / "tests/interop/tour.py"
STATISTICS = "tests/envs/test_gym_contracts.py::test_recorded_returns_and_lengths_are_true"


def lower_bounds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    for_users = [each for name in extras if name not in NOT_ON_THE_TOUR for each in extras[name]]
    bounds = {}
    for each in map(Requirement, [*project["dependencies"], *for_users]):
        (bounds[each.name],) = (bound.version for bound in each.specifier if bound.operator == ">=")
    return bounds


def take_the_tour(requirements, folder):
    overlay = folder / "overlay"
    run(*PIP, "install", "--quiet", "--no-compile", "--target", overlay, *requirements, cwd=folder)
    installed = {canonicalize_name(each.name): each.version for each in distributions(path=[str(overlay)])}
    assert "tensorflow" not in installed

    python = {"cwd": folder, "PYTHONPATH": overlay}
    in_use = run(sys.executable, "-c", "import numba; print(numba.__version__)", **python)
    assert in_use.strip() == installed["numba"]
    run(sys.executable, "-m", "pytest", TOUR, ROOT / STATISTICS, *settings_in(folder), **python)


def settings_in(folder):
    return "-q", "-p", "no:cacheprovider", f"--basetemp={folder / 'tests'}"


def test_the_oldest_libraries(tmp_path):
    bounds = lower_bounds()
    take_the_tour([f"{name}=={bounds[name]}" for name in bounds if name != "torch"], tmp_path)


@pytest.mark.skipif(
    not shutil.which("micromamba"), reason="needs micromamba, to get an old torch without CUDA"
)
def test_the_oldest_torch(tmp_path):
    version, conda = lower_bounds()["torch"], tmp_path / "conda"
    packages = (f"python={sysconfig.get_python_version()}", f"pytorch={version}.*=cpu_generic*")
    run("micromamba", "create", "-qy", "-p", conda, "-c", "conda-forge", *packages, cwd=tmp_path)
    (own,) = {each.resolve() for each in conda.glob("lib/python*/site-packages")}
    (own / "rest.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    python = conda / "bin/python"
    assert run(python, "-c", "import torch; print(torch.__version__)", cwd=tmp_path).startswith(f"{version}.")
    run(python, "-m", "pytest", TOUR, "-k", "training", *settings_in(tmp_path), cwd=tmp_path)
    shutil.rmtree(conda)  # a gigabyte


@pytest.mark.newest
def test_the_newest_libraries(tmp_path):
    take_the_tour(lower_bounds().keys() - {"torch"}, tmp_path)
