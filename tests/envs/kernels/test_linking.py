"""A kernel that others call gets no machine code of its own, and must still do all that Numba's would."""

import numba
import numpy as np
import pytest

from cardzoo.envs.kernels.jit import for_arguments_like, kernel


@kernel
def doubled(number):
    return 2 * number


@kernel
def factorial(number):
    return 1 if number == 0 else number * factorial(number - 1)


@kernel
def is_even(number):
    if number == 0:
        return True
    return is_odd(number - 1)


@kernel
def is_odd(number):
    if number == 0:
        return False
    return is_even(number - 1)


@kernel
def shown(number):
    if number < 0:
        raise ValueError("negative")
    print(number, 0.5)
    return number


def called_by_another(callee, decorator=kernel):
    return decorator(lambda number: callee(number))


@pytest.mark.parametrize("decorator", [kernel, numba.njit])
def test_a_kernel_serves_compiled_callers_and_python(decorator):
    assert called_by_another(doubled, decorator)(4) == doubled(4) == for_arguments_like(doubled, 0)(4) == 8


def test_kernels_may_call_themselves_and_each_other():
    assert called_by_another(factorial)(5) == factorial(5) == 120
    assert [called_by_another(is_even)(7), is_even(8), is_odd(8)] == [False, True, False]


def test_a_callee_may_print_and_raise(capsys):
    caller = called_by_another(shown)
    assert caller(3) == 3 and capsys.readouterr().out == "3 0.5\n"
    with pytest.raises(ValueError, match="negative"):
        caller(-2)


def test_a_state_sees_what_is_written_through_its_own_floats():
    @kernel
    def overwrite(state, out):
        state.weights[0] = 1
        out[0] = 2
        return state.weights[0]

    states = np.zeros(1, [("weights", np.float32, 2)])
    assert overwrite(states[0], states["weights"][0]) == 2
