"""examples/contract_report.py."""

import runpy
import sys
from pathlib import Path

import pytest

import cardzoo

SCRIPT = str(Path(__file__).parents[2] / "examples" / "contract_report.py")


def run(monkeypatch, arguments):
    monkeypatch.setattr(sys, "argv", [SCRIPT, *arguments.split()])
    runpy.run_path(SCRIPT, run_name="__main__")


def rows(capsys):
    return {line[:24].strip(): line[24:].split() for line in capsys.readouterr().out.splitlines()[2:]}


def test_rule_declares_every_contract_and_makes_most(monkeypatch, capsys):
    run(monkeypatch, "rule --deals 3000")
    table = rows(capsys)
    contracts = list(table.values())[:8]
    assert all(float(won.rstrip("%")) > 50 for _, _, won, *_ in contracts)
    # Among equals, each deal has the agent declare from exactly one of the three seats.
    assert sum(int(games) for games, *_ in contracts) == int(table["as the declarer"][0]) == 3000


def test_the_games_are_those_of_an_evaluation():
    passive = type("Passive", (), {"act": lambda self, observation, mask: mask.argmax(axis=1)})()
    play = runpy.run_path(SCRIPT)["play"]
    rule = cardzoo.load_agent("rule", "dreierschnapsen")
    expected = cardzoo.evaluate(rule, passive, deals=200, seed=3).payoffs
    for seat in range(3):
        assert play(rule, passive, seat, 200, 3).payoff.tolist() == expected[:, seat].tolist()


def test_an_unknown_agent_gets_a_message(monkeypatch):
    with pytest.raises(SystemExit, match="rulle"):
        run(monkeypatch, "rulle")
