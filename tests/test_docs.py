"""The manual's code runs, and its links lead somewhere."""

import re
import runpy
import shlex

import pytest
import typer.main
from tiny_runs import ROOT

from cardzoo.cli import app
from cardzoo.training.config import Config
from cardzoo.training.config_files import load_config

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=[page.stem for page in pages])


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with("python")
def test_python_blocks_run(page, empty_folder):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)


@pages_with("(?:sh|bash)")
def test_commands_parse_and_their_configs_load(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = typer.main.get_command(app).commands
    for block in blocks(page, "(?:sh|bash)"):
        for line in re.findall(r"(?:^|bin/|-m )cardzoo (.*)", block.replace("\\\n", " "), re.MULTILINE):
            name, *arguments = shlex.split(line, comments=True)
            parsed = commands[name].make_context(name, arguments).params
            if name == "train" and not parsed["resume"]:
                load_config(parsed["config"], parsed["overrides"] or ())  # raises on a mistake


def test_the_sample_config_shows_the_defaults(tmp_path):
    (sample,) = blocks(ROOT / "docs/training.md", "yaml")
    (tmp_path / "sample.yaml").write_text(sample)
    assert load_config(tmp_path / "sample.yaml").resolved() == Config(game="schnapsen").resolved()


def built(page):
    """The page with the tables that the site builds from the code."""
    hook = runpy.run_path(str(ROOT / "docs/tables.py"))["on_page_markdown"]
    return hook((ROOT / "docs" / page).read_text("utf-8"))


def test_the_site_lists_every_config_key():
    page, keys = built("training.md"), Config.all_keys()
    leaves = {key for key in keys if not any(other.startswith(f"{key}.") for other in keys)}
    assert leaves <= set(re.findall(r"^\| `([\w.]+)` \|", page, re.MULTILINE))
    assert "| `eval.opponents` | `[random, rule]` | The agents to measure against" in page


def test_the_site_lists_features_and_position_keys():
    page = built("games/schnapsen.md")
    assert "| `hand` | 24 | the seat's own cards |" in page
    assert "| `other_hand` | 24 | only in `state()`: seat 1's cards |" in page
    assert "| `closed_by` | The seat that closed the talon, if any. |" in page


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
