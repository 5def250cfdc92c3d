"""What a language model is told."""

import re

import numpy as np
import pytest
from card_names import cards_named
from playing import dealt, legal, play, random_actions, start, turn
from setups import main_setups
from tiny_runs import ROOT

import cardzoo
from cardzoo import CardzooError
from cardzoo.envs.episode import Timeline
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.scenes import scene_at

TALON = {"hands": ["KH QH JS", "TS JC AH"], "talon": "AD TD QC AS"}


def seen(env):
    arrays = env.observe(env.agent_selection)
    return arrays["observation"], arrays["action_mask"], arrays.get("history")


def test_a_prompt_tells_the_deal_the_score_and_the_moves():
    env = play(start("schnapsen", TALON, episode="match", history=True), "KH AH")
    prompt = cardzoo.to_text("schnapsen", episode="match").prompt(*seen(env))
    for part in (
        "Opponent leads KH.\nYou play AH. You take the trick for 15 points, and have 15. You draw AD.",
        "You: points 15, score 0 of 7\n  hand: TS AD JC\n  won: KH AH\n",
        "Opponent: points 0 (no trick), score 0 of 7\n  hand: (3 hidden)\n",
        "- JC: the jack of clubs\n- close: Close the talon. Nobody draws again",
    ):
        assert part in prompt


@main_setups
def test_the_story_is_that_of_the_true_game_as_the_seat_saw_it(game, options):
    env, text = dealt(game, options, history=True), cardzoo.to_text(game, **options)
    for number, action in zip(range(45), random_actions(env), strict=False):
        if number % 4 == 0:
            prompt, seat, seats = text.prompt(*seen(env)), turn(env), env.options.seats
            names = [
                f"Player {(each - seat) % seats + 1}" if seats > 2 else "Opponent" for each in range(seats)
            ]
            timeline = Timeline(env.episode)
            deal = [at for at, each in enumerate(timeline.moments) if each.deal == timeline.moments[-1].deal]
            scenes = [scene_at(timeline, at, Voice(names, seat, seat)) for at in deal]
            story = "\n".join(" ".join(event.text for event in scene.events) for scene in scenes)
            story = re.sub(r"10(?=[♠♥♦♣])", "T", story).translate(str.maketrans("♠♥♦♣", "SHDC"))
            assert f"The deal so far:\n{story}\n\n" in prompt and "player_" not in prompt
            assert set(re.findall(r"^- (\S+): ", prompt, re.MULTILINE)) == legal(env)
            known = cards_named(f"{env.text(env.agent_selection)} {story}")
            assert cards_named(prompt) <= known and cards_named(text.prompt(*seen(env)[:2])) <= known
        env.step(action)


def test_the_rules_are_those_of_the_options():
    house, vu = (cardzoo.to_text("schnapsen", rules=rules).rules for rules in ("house", "vu"))
    assert "each player holds 3" in house and "Closing:" in house and "TH the ten of hearts" in house
    assert "each player holds 5" in vu and "Closing:" not in vu


def test_a_game_of_ones_own_needs_no_narrator_and_no_history(own_registry):
    game = f"py:{ROOT}/examples/kuhn_poker/kuhn_poker.py:GAME"
    env, text = play(dealt(game, {}), "bet"), cardzoo.to_text(game)
    prompt = text.prompt(*seen(env))
    assert "three cards and one round of betting" in text.rules and "ace of spades" not in text.rules
    assert (
        "moves bet" in prompt
        and "Opponent: stake 2\n  hand: (1 hidden)" in prompt
        and "- pass: Pass" in prompt
    )
    assert text.parse("I bet he has the king. I pass.", seen(env)[1]) == env.action_index("pass")


def test_arrays_that_do_not_belong_together_are_refused():
    env, text = dealt("schnapsen", {}, history=True), cardzoo.to_text("schnapsen")
    observation, mask, history = seen(env)
    for arguments, cause in (
        ((observation, 0 * mask, history), "not on turn"),
        ((observation, np.ones_like(mask), history), "which the observation rules out"),
        ((observation[None], mask, history), "not a batch"),
        ((observation, mask, history[None]), "not a batch"),
        ((observation, mask, seen(dealt("schnapsen", {}, 1, history=True))[2]), "No game .* fits"),
        ((observation + 1, mask), "from 0 to 1"),
    ):
        with pytest.raises(CardzooError, match=cause):
            text.prompt(*arguments)
