"""examples/vu_course.py."""

import random
import re
import runpy
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from playing import play

import cardzoo

course = pytest.importorskip("schnapsen.game", reason="pip install --no-deps schnapsen==0.0.5")

SCRIPT = str(Path(__file__).parents[2] / "examples" / "vu_course.py")
example = runpy.run_path(SCRIPT)


class Witness:
    """In place of an agent: checks what it is given against an env, and moves there too."""

    wants_history = True

    def __init__(self, env):
        self.env, self.chooser, self.used = env, random.Random(0), Counter()

    def act(self, observation, mask, history):
        expected = self.env.last()[0]
        for group, span in self.env.observation_layout.items():
            assert observation[span].tolist() == expected["observation"][span].tolist(), group
            self.used[group] += observation[span].any()
        assert mask.tolist() == expected["action_mask"].tolist()
        assert history.tolist() == expected["history"].tolist()
        action = self.chooser.choice(np.flatnonzero(mask))
        name = self.env.action_names[action]
        play(self.env, f"{name} K{name[-1]}" if name.startswith("marry") else name)
        return action


def test_its_observations_and_histories_are_those_of_the_env():
    engine, env = course.SchnapsenGamePlayEngine(), cardzoo.make("schnapsen", rules="vu", history=True)
    bots, witness = [example["CardzooBot"]("random") for _ in range(2)], Witness(env)
    bots[0].agent = bots[1].agent = witness
    for deal in range(120):
        deck = engine.deck_generator.shuffle_deck(
            engine.deck_generator.get_initial_deck(), random.Random(deal)
        )
        *hands, talon = (
            [*map(example["name_of"], cards)] for cards in engine.hand_generator.generateHands(deck)
        )
        env.reset(options={"position": {"hands": hands, "talon": talon}})
        winner, game_points, _ = engine.play_game(*bots, random.Random(deal))
        assert env.rewards[f"player_{bots.index(winner)}"] == game_points
    never = {"other_excluded", "must_lead", "surplus", "closed_by", "at_close", "score"}
    assert {group for group, times in witness.used.items() if times < 20} == never


def run(monkeypatch, arguments):
    monkeypatch.setattr(sys, "argv", [SCRIPT, *arguments.split()])
    runpy.run_path(SCRIPT, run_name="__main__")


def test_it_reports_a_result_that_its_seed_repeats(monkeypatch, capsys):
    outputs = []
    for _ in range(2):
        run(monkeypatch, "rule --deals 60 --samples 1 --depth 2 --timed-deals 0")
        outputs.append(capsys.readouterr().out)
    assert outputs[0].splitlines()[:2] == outputs[1].splitlines()[:2]
    assert float(re.search(r"interval \[(.*?),", outputs[0])[1]) > 0
    assert "of 120 games" in outputs[0]
    assert "RdeepBot(1, 2): mean" in outputs[0]


@pytest.mark.parametrize(
    ("arguments", "message"), [("rulle", "Did you mean 'rule'"), ("rule --deals 1", "at least 2")]
)
def test_mistakes_get_a_message(monkeypatch, capsys, arguments, message):
    with pytest.raises(SystemExit) as caught:
        run(monkeypatch, arguments)
    assert message in str(caught.value) + capsys.readouterr().err
