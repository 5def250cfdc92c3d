"""Our games inside the real OpenSpiel."""

import copy
import pickle
import subprocess
import sys
import unittest
from collections import Counter
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import cfr, exploitability, generate_playthrough

import cardzoo
from cardzoo.envs.cards import members
from cardzoo.envs.deals import packets_in
from cardzoo.envs.openspiel import to_openspiel

KUHN = f"py:{Path(__file__).parents[2] / 'examples/kuhn_poker/kuhn_poker.py'}:GAME"
every_game = pytest.mark.parametrize(
    ("name", "options"),
    [
        ("schnapsen", {"rules": "standard"}),
        ("schnapsen", {"cards": 8}),
        ("dreierschnapsen", {}),
        ("snip_snap_snorum", {"players": 3}),
    ],
)


def in_step(name, options, seed):
    """An env and OpenSpiel's state at each position of one random game."""
    env, state = (
        cardzoo.make(name, history=True, **options),
        to_openspiel(name, **options).new_initial_state(),
    )
    env.reset(seed=seed)
    for packet in packets_in(env.game, env.episode.states):
        for card in members(packet):
            state.apply_action(card)
    rng = np.random.default_rng(seed)
    yield env, state
    while not state.is_terminal():
        action = rng.choice(state.legal_actions())
        env.step(action)
        state.apply_action(action)
        yield env, state


@every_game
def test_random_sim_test(name, options):
    pyspiel.random_sim_test(to_openspiel(name, **options), num_sims=2, serialize=True, verbose=False)


@every_game
def test_generate_playthrough(name, options):
    game = to_openspiel(name, **options)
    assert "IsTerminal() = True" in generate_playthrough.playthrough(game.get_type().short_name, None, seed=0)


def test_api_test():
    from open_spiel.integration_tests.api_test import EnforceAPIOnPartialTreeBase

    game = to_openspiel("schnapsen", cards=8)
    case = type("Case", (EnforceAPIOnPartialTreeBase,), {"game": game, "game_name": str(game)})
    result = unittest.defaultTestLoader.loadTestsFromTestCase(case).run(unittest.TestResult())
    assert result.testsRun > 3 and not result.errors + result.failures


@every_game
def test_it_plays_the_same_game_as_the_env(name, options):
    for env, state in in_step(name, options, seed=1):
        for seat, agent in enumerate(env.possible_agents):
            seen = env.observe(agent)
            assert state.observation_tensor(seat) == seen["observation"].tolist()
            assert state.legal_actions(seat) == np.flatnonzero(seen["action_mask"]).tolist()
            assert state.observation_string(seat) == env.text(agent)
            assert state.information_state_string(seat).endswith(cardzoo.history_text(name, seen["history"]))
    assert state.returns() == list(env.rewards.values())


def test_each_deal_is_one_leaf_and_they_are_equally_likely():
    def leaves(state, chance):
        if not state.is_chance_node():
            return [chance]
        return [each for card, p in state.chance_outcomes() for each in leaves(state.child(card), chance * p)]

    assert leaves(to_openspiel("schnapsen", cards=8).new_initial_state(), 1) == pytest.approx(
        [1 / 1120] * 1120
    )


@every_game
def test_resampling_keeps_the_past_and_moves_the_hidden_cards(name, options):
    rng, moved, tensors = np.random.default_rng(0), 0, {}
    for _, state in in_step(name, options, seed=2):
        if (seat := state.current_player()) >= 0:
            other = state.resample_from_infostate(seat, rng.random)
            assert (other.current_player(), len(other.history())) == (seat, len(state.history()))
            assert other.information_state_string(seat) == state.information_state_string(seat)
            assert other.information_state_tensor(seat) == state.information_state_tensor(seat)
            tensors[state.information_state_string(seat)] = tuple(state.information_state_tensor(seat))
            moved += other.history() != state.history()
    assert moved > 0
    assert len(set(tensors.values())) == len(tensors)


def test_resampling_is_even():
    _, state = next(in_step("schnapsen", {"cards": 8}, seed=0))
    sampler = pyspiel.UniformProbabilitySampler(0, 0.0, 1.0)
    counts = Counter(str(state.resample_from_infostate(0, sampler)) for _ in range(400))
    assert len(counts) == 4  # one for each unseen card that can lie in the talon
    assert min(counts.values()) > 65


def test_copies_go_their_own_way():
    _, state = next(in_step("schnapsen", {"cards": 8}, seed=0))
    before = str(state)
    for other in (state.clone(), copy.deepcopy(state), pickle.loads(pickle.dumps(state))):
        assert (str(other), other.history()) == (before, state.history())
        other.apply_action(other.legal_actions()[0])
        assert str(state) == before != str(other)


def test_openspiel_finds_it_by_name():
    to_openspiel("schnapsen", rules="standard", hand_size=3)
    game = pyspiel.load_game("cardzoo_schnapsen_v0_rules_standard_hand_size_3")
    assert (game.options.rules, game.options.hand_size) == ("standard", 3)


def test_cfr_solves_a_game_without_histories(own_registry):
    game = to_openspiel(KUHN)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    solver = cfr.CFRPlusSolver(game)
    assert exploitability.exploitability(game, solver.average_policy()) == pytest.approx(11 / 24)
    for _ in range(30):
        solver.evaluate_and_update_policy()
    assert exploitability.exploitability(game, solver.average_policy()) < 0.01


def test_mistakes_change_nothing():
    with pytest.raises(cardzoo.CardzooError, match="several deals"):
        to_openspiel("schnapsen", episode="match")
    with pytest.raises(cardzoo.IllegalActionError, match="can't deal card 23"):
        to_openspiel("schnapsen", cards=8).new_initial_state().apply_action(23)
    _, state = next(in_step("schnapsen", {"cards": 8}, seed=0))
    for action in (23, 1000, -2):
        with pytest.raises(cardzoo.IllegalActionError, match="player_0"):
            state.apply_action(action)
    with pytest.raises(cardzoo.CardzooError, match="Only the seat on turn"):
        state.resample_from_infostate(1, lambda: 0.5)
    assert len(state.history()) == 8


def test_without_openspiel_it_says_what_to_install():
    script = (
        "import sys; sys.modules['pyspiel'] = None\n"
        "from cardzoo.envs.openspiel import to_openspiel\n"
        "print('imported'); to_openspiel('schnapsen')"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "imported\n"
    assert 'pip install ".[openspiel]"' in result.stderr.splitlines()[-1]
