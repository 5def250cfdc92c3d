"""The deals that lessons are made of."""

import pytest
from playing import dealt, finish

from cardzoo.envs.episode import Timeline
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.scenes import narration_at
from cardzoo.web.lessons import lesson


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
