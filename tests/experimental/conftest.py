from pathlib import Path

import pytest

from cardzoo.envs import game as registry
from cardzoo.envs.user_code import load_user_object


@pytest.fixture(scope="session")
def example():
    return Path(__file__).parents[2] / "examples" / "kuhn_poker"


@pytest.fixture(autouse=True)
def _own_registry(own_registry):
    pass


@pytest.fixture
def kuhn(example):
    return registry.find_game(f"py:{example / 'kuhn_poker.py'}:GAME")


@pytest.fixture
def exploitability(example):
    return load_user_object(f"py:{example / 'exploitability.py'}:exploitability")
