import runpy

from tiny_runs import ROOT

import cardzoo


def test_the_search_agent_on_sample_env_beats_random():
    agent = f"py:{ROOT / 'examples/own_search.py'}:make_agent"
    assert cardzoo.evaluate(agent, "random", "schnapsen", deals=30, rules="standard").ci95[0] > 0


def test_the_batched_search_beats_random():
    search = runpy.run_path(str(ROOT / "examples/batched_search.py"))["BatchedSearch"]
    agent = search("schnapsen", seed=0, worlds=8)
    assert cardzoo.evaluate(agent, "random", "schnapsen", deals=10).ci95[0] > 0
