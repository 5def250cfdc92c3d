"""What holds for every scene of every game."""

import json
import random
from dataclasses import asdict

import numpy as np
from card_names import cards_named
from playing import dealt, finish
from setups import main_setups

from cardzoo import CardzooError
from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.records import Record
from cardzoo.envs.text.scenes import scene_at


def voice_of(timeline, seat):
    return Voice("ABCD"[: timeline.options.seats], seat, seat)


def observed(timeline, index, seat, group, shift=0):
    """By the seat's observation, which knows nothing of views or narration."""
    features = Episode(timeline.game, timeline.options, timeline.moments[index].states).observe(seat)[0]
    slices, names = timeline.game.observation.slices, timeline.engine.card_names
    return {names[card + shift] for card in np.flatnonzero(features[slices.get(group, slice(0))])}


def unseen(timeline, index, seat):
    owed = observed(timeline, index, seat, "run_card", shift=1)  # all know who holds that one
    return observed(timeline, index, seat, "unseen") - owed


@main_setups
def test_no_scene_names_a_card_that_its_seat_cannot_see(game, options):
    for seed in range(2):
        timeline = Timeline(finish(dealt(game, options, seed), seed).episode)
        for index in range(min(len(timeline.moments), 60)):
            for seat in range(timeline.options.seats):
                scene = scene_at(timeline, index, voice_of(timeline, seat))
                named = cards_named(json.dumps(asdict(scene), ensure_ascii=False))
                assert not named & unseen(timeline, index, seat)
                assert named >= set(scene.seats[seat].hand) == observed(timeline, index, seat, "hand")
                assert scene.events and scene.prompt
                assert bool(scene.choices) == (scene.turn == seat)


@main_setups
def test_a_seat_is_told_the_same_when_cards_that_it_never_saw_change_places(game, options):
    compared, chooser = 0, random.Random(0)
    for seed in range(12):
        record = finish(dealt(game, options, seed), seed).record()
        values, seat = json.loads(record.to_json()), seed % len(record.players)
        position, actions = values["deals"][0].values()
        actions = actions[: len(actions) // 2]
        first, second = chooser.sample(sorted(unseen(record.timeline, len(actions), seat)) * 2, 2)
        swapped = json.dumps(position).replace(first, "?").replace(second, first).replace("?", second)
        values = values | {"payoffs": None, "deals": [{"position": json.loads(swapped), "actions": actions}]}
        try:
            twin = Record.from_json(json.dumps(values)).timeline
        except CardzooError:  # the moves no longer fit
            continue
        for index in range(len(twin.moments)):
            voice = voice_of(twin, seat)
            assert scene_at(twin, index, voice) == scene_at(record.timeline, index, voice)
        compared += 1
    assert compared >= 3


@main_setups
def test_the_last_scene_alone_gives_the_payoffs(game, options):
    env = finish(dealt(game, options))
    timeline = Timeline(env.episode)
    *earlier, last = (scene_at(timeline, at, voice_of(timeline, None)) for at in range(len(timeline.moments)))
    assert list(last.payoffs) == list(env.rewards.values()) and " win" in last.prompt
    assert not any(scene.payoffs for scene in earlier)
    assert sum(scene.turn is None for scene in earlier) == last.deal - 1
