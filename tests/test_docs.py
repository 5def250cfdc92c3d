"""The manual's code runs, and its links lead somewhere."""

import re
import shlex

import pytest
import typer.main
from tiny_runs import ROOT

from cardzoo.cli import app
from cardzoo.training.config.loading import load_config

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


@pytest.mark.parametrize("page", PAGES, ids=[page.stem for page in PAGES])
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
