"""A game depends on its seed and its actions, and on nothing else."""

from collections.abc import Iterator

from cardzoo.envs.check.state import CheckedState, groups_where, sight_difference

_SEEDS_TO_COMPARE = 40


def check_replay(positions: list[CheckedState]) -> None:
    """The same seed and actions give the same states, and these the same views."""
    first = positions[0]
    for checked, expected in _beside(positions, first.blank().dealt(first.origin.seed)):
        if checked.states.tobytes() != expected.states.tobytes():
            culprit = "one seed gives two deals" if expected is first else "one action gives two results"
            advice = "Take all chance from the state's generator, as random_below(state, n) does"
            raise checked.fault("seeding", f"{culprit}. {advice}")
    middle = positions[len(positions) // 2]
    if middle.view(None) != middle.copy().view(None):
        raise middle.fault(
            "copying", "a copy of the state has another view. Keep all that changes in the state"
        )


def check_seeds_differ(positions: list[CheckedState]) -> None:
    """Some other seed changes the episode."""
    first = positions[0]
    for offset in range(1, _SEEDS_TO_COMPARE + 1):
        for checked, expected in _beside(positions, first.blank().dealt(first.origin.seed + offset)):
            other = checked.copy()
            other.states["rng"] = expected.states["rng"]
            if other.states.tobytes() != expected.states.tobytes():
                return
    raise first.fault("seeding", f"the next {_SEEDS_TO_COMPARE} seeds all give this same deal")


def check_used_state(positions: list[CheckedState], used: CheckedState) -> None:
    """A batch deals into the state that the last episode has left, which must make no difference."""
    for checked, expected in _beside(positions, used.dealt(positions[0].origin.seed)):
        if what := _difference(checked, expected):
            raise expected.fault(
                "seeding",
                f"a deal into a used state, as in a batch, changes {what}. "
                "Does deal set every field that an earlier episode may have changed",
            )


def _beside(
    positions: list[CheckedState], other: CheckedState
) -> Iterator[tuple[CheckedState, CheckedState]]:
    """Each position with `other`, which takes the same actions. Stop once they differ."""
    yield other, positions[0]
    for action, position in zip(positions[-1].origin.actions, positions[1:], strict=True):
        other.step(action)
        yield other, position


def _difference(one: CheckedState, other: CheckedState) -> str | None:
    seat, game = other.player, other.game
    if one.player != seat or one.over != other.over:
        return "the seat on turn, or the end"
    if what := sight_difference(game, one.observe(seat), other.observe(seat)):
        return what
    if (flags := one.observe_table(seat) != other.observe_table(seat)).any():
        return f"the state's {groups_where(game.state, flags)}"
    return "the payoffs" if one.over and (one.payoffs() != other.payoffs()).any() else None
