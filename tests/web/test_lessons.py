"""The deals that lessons are made of."""

import dataclasses
from types import SimpleNamespace

import pydantic
import pytest
from playing import dealt, finish

from cardzoo.envs.episode import Timeline
from cardzoo.envs.game import find_game
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.scenes import narration_at
from cardzoo.web.lessons import Lesson, lesson


@pytest.mark.parametrize(
    ("game", "options", "chapters"),
    [
        ("schnapsen", {"rules": "standard", "going_out": "claim"}, 4),
        ("schnapsen", {"rules": "vu"}, 2),
        ("schnapsen", {"cards": 10}, 4),
        ("dreierschnapsen", {"bettler": False}, 7),
        ("snip_snap_snorum", {"players": 2, "auto_follow": False}, 1),
    ],
)
def test_a_lesson_tells_every_rule_that_random_play_meets(game, options, chapters):
    timelines = [Timeline(finish(dealt(game, options, seed), seed).episode) for seed in range(15)]
    chosen = lesson(timelines[0].game, timelines[0].options)
    voice = Voice(chosen.names, None)
    met = {
        event.rule
        for timeline in timelines
        for index in range(len(timeline.moments))
        for events in narration_at(timeline, index, voice)
        for event in events
    }
    assert met - {event.rule for scene in chosen.scenes(None) for event in scene.events} == set()
    assert len(set(chosen.titles)) == chapters and len(chosen.titles) <= chapters + 1


def test_a_game_whose_option_is_named_like_an_agents_setting_has_a_lesson():
    base = find_game("snip_snap_snorum")
    options = pydantic.create_model("Options", __base__=base.options, greedy=(bool, False))
    game = dataclasses.replace(base, name="greedy_snorum", options=options)
    assert lesson(game, options(greedy=True)).scenes(None)[-1].payoffs


def test_no_two_seats_of_a_lesson_share_a_name():
    assert Lesson(SimpleNamespace(seats=4), ()).names == ["Anna", "Ben", "Clara", "David"]
    assert len(set(Lesson(SimpleNamespace(seats=6), ()).names)) == 6
