import numpy as np
import pytest

from cardzoo.training.rollout import Experience

TABLE = np.array([0])


def decide(experience, seat, value):
    experience.values[experience.add(TABLE, np.array([seat]))] = value


def finish(experience, payoffs):
    experience.settle(np.array([True]), np.array([payoffs], np.float32))


@pytest.fixture
def experience():
    return Experience(capacity=16, envs=1, seats=3, inputs=1, actions=2)


def test_two_episodes_in_which_one_seat_moves_twice_and_one_never(experience):
    for seat, value in [(0, 0.1), (0, 0.4), (1, -0.2), (0, 0.8)]:
        decide(experience, seat, value)
    finish(experience, [2, -1, -1])
    for seat, value in [(1, 0.5), (0, 0.3), (1, -0.5)]:
        decide(experience, seat, value)
    finish(experience, [-1, -3, 4])

    # With λ = 0.5. Seat 0: 2 - 0.8 = 1.2; 0.8 - 0.4 + 0.6 = 1.0; 0.4 - 0.1 + 0.5 = 0.8. Seat 1: -1 + 0.2.
    first = [0.8, 1.0, -0.8, 1.2]
    # Seat 1: -3 + 0.5 = -2.5; -0.5 - 0.5 - 1.25 = -2.25. Seat 0: -1 - 0.3.
    second = [-2.25, -1.3, -2.5]
    assert experience.advantages(0.5) == pytest.approx(first + second)
    assert len(experience.closed_rows()) == 7


def test_decisions_open_at_a_cut_wait_for_their_reward(experience):
    for seat, value in [(0, 0.1), (1, 0.2), (0, 0.5)]:
        decide(experience, seat, value)
    assert experience.closed_rows().tolist() == [0]
    assert experience.advantages(0.5)[0] == pytest.approx(0.5 - 0.1)

    experience.keep_only_open()
    decide(experience, 1, 0.6)
    finish(experience, [-2, 1, 1])
    assert experience.closed_rows().tolist() == [0, 1, 2]
    assert experience.advantages(0.5) == pytest.approx([-2 - 0.5, 0.6 - 0.2 + 0.5 * 0.4, 1 - 0.6])


def test_tables_do_not_mix():
    experience = Experience(capacity=8, envs=2, seats=2, inputs=1, actions=2)
    both = np.array([0, 1])
    experience.values[experience.add(both, np.array([0, 0]))] = [0.1, 0.2]
    experience.settle(np.array([False, True]), np.array([[0, 0], [3, -3]], np.float32))
    experience.values[experience.add(both, np.array([0, 0]))] = [0.7, 0.9]
    assert experience.closed_rows().tolist() == [0, 1]
    assert experience.advantages(1.0)[:2] == pytest.approx([0.7 - 0.1, 3 - 0.2])


@pytest.mark.parametrize("rounds", [1, 2, 6], ids=["in place", "overlapping", "apart"])
def test_open_decisions_keep_their_inputs_wherever_they_lay(rounds):
    experience = Experience(capacity=24, envs=4, seats=2, inputs=3, actions=2)
    envs, expected = np.arange(4), np.zeros((4, 2, 3))
    for turn in range(rounds):
        seats = (envs + turn) % 2
        inputs = np.random.default_rng(turn).random((4, 3), np.float32)
        expected[envs, seats] = experience.inputs[experience.add(envs, seats)] = inputs
    experience.keep_only_open()
    waiting = experience.latest >= 0
    assert experience.size == waiting.sum() == 4 * min(rounds, 2)
    assert np.array_equal(experience.inputs[experience.latest[waiting]], expected[waiting])
