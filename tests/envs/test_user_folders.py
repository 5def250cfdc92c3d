"""Two users' folders with modules of the same names, loaded into one process."""

import pickle
import subprocess
import sys

import pytest

from cardzoo.envs.user_code import load_user_object, resolve

SHARED = {
    "strategy.py": "from util import WHO\nclass Plan: who = WHO\ndef late():\n import more; return more.WHO",
    "util.py": "WHO = 'NAME'",
    "more.py": "WHO = 'NAME'",
    "pack/__init__.py": "",
    "pack/inner.py": "from util import WHO",
    "plain/inner.py": "WHO = 'NAME'",
    "src/deeper.py": "WHO = 'NAME'",
    "random.py": "raise SystemExit",
    "numpy/notes.txt": "",
}
HERE = "import os, sys; sys.path.insert(0, os.path.dirname(__file__) + '{}')\n"
BOTS = {
    "import": "import strategy\ndef who(): return strategy.WHO",
    "from": "from strategy import *\ndef who(): return WHO",
    "lazy": "def who():\n import strategy\n return strategy.WHO",
    "lazy in a neighbour": "from strategy import late as who",
    "package": "import pack.inner\ndef who(): return pack.inner.WHO",
    "from a package": "def who():\n from pack import inner\n return inner.WHO",
    "plain folder": "import plain.inner as inner\ndef who(): return inner.WHO",
    "sys.path": HERE.format("") + "import strategy\ndef who(): return strategy.late()",
    "sys.path to a folder within": HERE.format("/src") + "def who():\n import deeper\n return deeper.WHO",
    "importlib": "import importlib\ndef who(): return importlib.import_module('strategy').WHO",
    "importlib in a package": "import importlib\ndef who(): return importlib.import_module('pack.inner').WHO",
    "pickle": "import pickle\ndef who(): return pickle.loads(b'cstrategy\\nPlan\\n.').who",
    "libraries first": "import random, numpy, util\ndef who(): return numpy.array(random.choice([util.WHO]))",
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def folder(name, bot):
        for file, text in (SHARED | {"my-bot.v2.py": bot}).items():
            (path := tmp_path / name / file).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text.replace("NAME", name))
        return f"py:{tmp_path / name / 'my-bot.v2.py'}"

    yield folder
    for name in ("strategy", "util", "pack", "pack.inner"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("kind", BOTS)
def test_each_folder_gets_its_own_modules(write, kind):
    one, two = (load_user_object(f"{write(name, BOTS[kind])}:who") for name in ("one", "zwei ü"))
    assert [one(), two(), one()] == ["one", "zwei ü", "one"]


def test_a_folder_cannot_import_from_another(write, tmp_path):
    one, two = (load_user_object(f"{write(name, BOTS['lazy'])}:who") for name in ("one", "two"))
    (tmp_path / "two/strategy.py").unlink()
    assert one() == "one"
    with pytest.raises(ModuleNotFoundError, match="strategy"):
        two()


def test_a_module_that_the_users_script_has_imported_stays_shared(write, tmp_path, monkeypatch):
    names = [f"{write(name, BOTS['import'])}:who" for name in ("one", "two")]
    monkeypatch.syspath_prepend(tmp_path / "one")
    __import__("strategy").WHO = "tuned"
    assert [load_user_object(name)() for name in names] == ["tuned", "two"]


def test_a_games_engine_is_imported_from_its_own_folder(write):
    bot = (
        "import dataclasses, cardzoo.envs.game\n"
        "GAME = dataclasses.replace(cardzoo.envs.game.find_game('schnapsen'), engine='util:WHO')"
    )
    games = [load_user_object(f"{write(name, bot)}:GAME") for name in ("one", "two")]
    assert [resolve(game.engine) for game in games] == ["one", "two"]


def test_objects_pickle_into_a_fresh_process(write):
    plans = [load_user_object(f"{write(name, BOTS['from'])}:Plan")() for name in ("one", "two")]
    script = "import pickle, sys; print(*(plan.who for plan in pickle.load(sys.stdin.buffer)))"
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(plans), capture_output=True)
    assert done.stdout.split() == [b"one", b"two"], done.stderr
