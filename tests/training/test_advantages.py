import numpy as np
import pytest
import torch

from cardzoo.envs.kernels.cpu import CPU
from cardzoo.training.experience import Experience, add_decision, pay_decision


def experience_of(games=1, seats=3):
    return Experience(8, games, seats, {"inputs": ((2,), torch.float32)}, CPU)


def decide(experience, step, seat, value, game=0):
    slot = experience.new_slots[step]
    add_decision(experience.latest.numpy(), experience.successors.numpy(), slot, game, seat)
    experience.columns["values"][slot, game] = experience.columns["inputs"][slot, game] = value


def finish(experience, payoffs, game=0):
    chains = [each.numpy() for each in (experience.latest, experience.successors, experience.rewards)]
    for seat, payoff in enumerate(payoffs):
        pay_decision(*chains, game, seat, float(payoff))


def closed_advantages(experience, gae_lambda):
    return experience.advantages(gae_lambda)[experience.closed].tolist()


def test_two_episodes_in_which_one_seat_moves_twice_and_one_never():
    experience = experience_of()
    for step, (seat, value) in enumerate([(0, 0.1), (0, 0.4), (1, -0.2), (0, 0.8)]):
        decide(experience, step, seat, value)
    finish(experience, [2, -1, -1])
    for step, (seat, value) in enumerate([(1, 0.5), (0, 0.3), (1, -0.5)], 5):  # after an empty slot
        decide(experience, step, seat, value)
    finish(experience, [-1, -3, 4])

    # With λ = 0.5. Seat 0: 2 - 0.8 = 1.2; 0.8 - 0.4 + 0.6 = 1.0; 0.4 - 0.1 + 0.5 = 0.8. Seat 1: -1 + 0.2.
    first = [0.8, 1.0, -0.8, 1.2]
    # Seat 1: -3 + 0.5 = -2.5; -0.5 - 0.5 - 1.25 = -2.25. Seat 0: -1 - 0.3.
    second = [-2.25, -1.3, -2.5]
    assert closed_advantages(experience, 0.5) == pytest.approx(first + second)


def test_decisions_open_at_a_cut_wait_for_their_reward():
    experience = experience_of()
    for step, (seat, value) in enumerate([(0, 0.1), (1, 0.2), (0, 0.5)]):
        decide(experience, step, seat, value)
    assert closed_advantages(experience, 0.5) == pytest.approx([0.5 - 0.1])

    experience.carry_over()
    decide(experience, 0, 1, 0.6)
    finish(experience, [-2, 1, 1])
    assert closed_advantages(experience, 0.5) == pytest.approx([-2 - 0.5, 0.6 - 0.2 + 0.5 * 0.4, 1 - 0.6])


def test_tables_do_not_mix():
    experience = experience_of(games=2, seats=2)
    decide(experience, 0, 0, 0.1), decide(experience, 0, 0, 0.2, game=1)
    finish(experience, [3, -3], game=1)
    decide(experience, 1, 0, 0.7), decide(experience, 1, 0, 0.9, game=1)
    assert closed_advantages(experience, 1) == pytest.approx([0.7 - 0.1, 3 - 0.2])


def test_open_decisions_keep_their_inputs_through_any_number_of_rollouts():
    experience, expected = experience_of(games=4), np.zeros((3, 4))
    rng = np.random.default_rng(0)
    for _ in range(6):
        for game, seat in enumerate(rng.integers(3, size=4).tolist()):
            expected[seat, game] = value = int(rng.integers(1, 100))
            decide(experience, int(rng.integers(8)), seat, value, game)
        experience.carry_over()
        is_open = (experience.latest >= 0).T
        assert np.array_equal(experience.columns["inputs"][:3, :, 1] * is_open, expected)
