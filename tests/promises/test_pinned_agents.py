"""Seeded episodes, with one agent in every seat, pin how each version of an agent plays.

A released version's lines never change. To add those of a new game or version:

    WRITE_AGENT_GAMES=1 .venv/bin/pytest tests/promises/test_pinned_agents.py
"""

import json
import os
from pathlib import Path

import pytest
from playing import dealt, over
from setups import MAIN_SETUPS, setup_id

import cardzoo
from cardzoo.envs.game import find_game

FILE = Path(__file__).with_name("agent_games.json")
CASES = [(agent, *setup) for agent in ("random-v0", "rule-v0", "search-v0") for setup in MAIN_SETUPS]
CASES += [(f"search-v0:method={method}", "schnapsen", {}) for method in ("rollout", "ismcts", "pimc")]
CASES += [("search-v1:policy=rule,budget=8", *setup) for setup in MAIN_SETUPS if "episode" not in setup[1]]
LEAST_ACTIONS = 60


def key_of(agent, game, options):
    return f"{agent} in {setup_id(find_game(game).id, options)}"


def episodes(name, game, options):
    agent = cardzoo.load_agent(name, game, seed=1, **options)
    env, played = dealt(game, options, seed=1, history=agent.wants_history), []
    while sum(map(len, played)) < LEAST_ACTIONS:
        played.append([])
        while not over(env):
            action = agent.act(*env.last()[0].values())
            played[-1].append(env.action_names[action])
            env.step(action)
        env.reset()
    return [" ".join(actions) for actions in played]


@pytest.mark.parametrize("case", CASES, ids=[key_of(*case) for case in CASES])
def test_the_version_plays_as_it_always_has(case):
    pinned, played = json.loads(FILE.read_text("utf-8")), episodes(*case)
    if os.environ.get("WRITE_AGENT_GAMES"):
        pinned.setdefault(key_of(*case), played)
        FILE.write_text(json.dumps(pinned, indent=1) + "\n", "utf-8", newline="\n")
    assert played == pinned.get(key_of(*case))
