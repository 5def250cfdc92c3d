"""Installed outside the checkout, read-only, and used from a folder with packages of the same names."""

import json
import shutil
import sys
import sysconfig
import warnings
from pathlib import Path

import pytest
from interop.processes import PIP, ROOT, run, unshare

MAPPED = ("envs", "baselines", "training", "evaluation", "configs")
DEPENDENCIES = sysconfig.get_path("purelib")
# Mode bits don't stop root, so both folders are mounted read-only. The touch proves that it took.
READ_ONLY = """
for folder in "$1" "$2"; do
    mount --bind "$folder" "$folder" && mount -o remount,bind,ro "$folder" || exit 1
    touch "$folder/probe" 2>/dev/null && rm "$folder/probe" && exit 1
done
shift 2
exec "$@"
"""


def copy_of_the_source(folder, *, links):
    leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist")

    def ignored(parent, names):
        return leftovers(parent, names) | ({"runs"} if Path(parent) == ROOT else set())

    shutil.copytree(ROOT, folder, symlinks=True, ignore=ignored)
    if not links:
        for name in MAPPED:
            (folder / "cardzoo" / name).unlink(missing_ok=True)
    return folder


def wheel_of(source):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", "dist", ".", cwd=source)
    (wheel,) = (source / "dist").glob("cardzoo-*.whl")
    return wheel


def git_url_of(source):
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for command in (["init"], ["add", "."], ["commit", "-m", "All of it"]):
        run(*git, *command, cwd=source)
    return f"git+{source.as_uri()}"


def install(requirement, venv):
    """Into a new environment that borrows this one's dependencies, though not its cardzoo."""
    run(sys.executable, "-m", "venv", "--without-pip", venv, cwd=venv.parent)
    run(*PIP, "--python", venv / "bin/python", "install", "--no-deps", requirement, cwd=venv.parent)
    (site_packages,) = venv.glob("lib/*/site-packages")
    (site_packages / "dependencies.pth").write_text(DEPENDENCIES)
    return site_packages


def read_only(site_packages):
    """What to put before a command."""
    mounts = ("sh", "-c", READ_ONLY, "sh", site_packages, DEPENDENCIES)
    if prefix := unshare("--mount", *mounts, "true"):
        return (*prefix, *mounts)
    warnings.warn("No mount namespace can be made, so only mode bits guard site-packages.", stacklevel=1)
    run("chmod", "-R", "a-w", site_packages, cwd=site_packages)
    return ()


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def shipped(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder) for path in files if not path.name.startswith(".")}


@pytest.mark.parametrize(
    ("package", "links"),
    [(wheel_of, True), (git_url_of, True), (git_url_of, False)],
    ids=["wheel", "git", "git-without-links"],
)
def test_train_and_eval(package, links, tmp_path):
    source = copy_of_the_source(tmp_path / "source", links=links)
    expected = {name: shipped(source / name) for name in MAPPED}
    site_packages = install(package(source), tmp_path / "venv")
    shutil.rmtree(source)
    assert {name: shipped(site_packages / "cardzoo" / name) for name in MAPPED} == expected
    assert [path.name for path in site_packages.iterdir() if path.is_dir() and not path.suffix] == ["cardzoo"]
    assert (site_packages / "cardzoo/web/static/index.html").exists()

    project = tmp_path / "project"
    for name in MAPPED:
        (project / name).mkdir(parents=True)
        (project / name / "__init__.py").write_text(f"raise SystemExit('imported the wrong {name}')")
    variables = {"PYTHONPATH": project}
    if package is wheel_of:  # once with nothing compiled yet
        variables |= {"HOME": tmp_path / "home", "XDG_CACHE_HOME": None, "CARDZOO_CACHE_DIR": None}
    guard, before = read_only(site_packages), files_in(site_packages)

    def installed(program, *arguments):
        return run(*guard, tmp_path / "venv/bin" / program, *arguments, cwd=project, **variables)

    where = installed("python", "-c", "import cardzoo.envs; print(cardzoo.envs.__file__)")
    assert Path(where.strip()).is_relative_to(site_packages)
    installed("cardzoo", "train", "schnapsen", "total_steps=2000", "--out", "run")
    result = json.loads(installed("cardzoo", "eval", "run", "random", "--deals", "50", "--json"))
    assert (result["game"], result["games"]) == ("schnapsen-v0", 100)
    installed("cardzoo", "eval", "ppo", "rule", "--game", "schnapsen", "--deals", "2")
    assert files_in(site_packages) == before
    if package is wheel_of:
        assert list((tmp_path / "home/.cache/cardzoo").iterdir())
