"""The soak runs, and would notice."""

import importlib

import pytest
from setups import each_game
from tiny_runs import ROOT

import cardzoo


@pytest.fixture
def soak(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return importlib.import_module("benchmarks.soak")


@each_game
def test_a_short_soak(soak, game):
    _, episodes = soak.soak(game, next(soak.all_options(game)), 20_000, seed=0)
    assert episodes > 100


@each_game
@pytest.mark.parametrize(
    ("part", "fault", "rule"),
    [
        ("hands", lambda hands: hands[0] | hands[1], "each card is in one place"),
        ("hands", lambda hands: hands & (hands - 1), "each card is in one place"),
        ("observation", lambda row: row * 2, "features lie from 0 to 1"),
        ("action_mask", lambda row: 0, "it has a legal action"),
        ("rewards", lambda row: 1, "only the end pays"),
    ],
)
def test_a_fault_at_one_table_is_found(soak, game, part, fault, rule):
    batch = cardzoo.make_batch(game, 8, seed=0)
    step = batch.reset()
    invariants = soak.Invariants(batch)
    invariants.check(step)
    array = batch.games.states[part] if part == "hands" else getattr(step, part)
    array[5] = fault(array[5])
    with pytest.raises(AssertionError, match=rule):
        invariants.check(step)
