"""Histories must have perfect recall, leak nothing, and lead back to a start of the deal."""

import copy
from itertools import pairwise, zip_longest

import numpy as np

from cardzoo.envs.arrays import Histories, Seat, first_struct
from cardzoo.envs.cards import members
from cardzoo.envs.check.leaks import Unseen
from cardzoo.envs.check.state import CheckedState
from cardzoo.envs.deals import why_no_deals
from cardzoo.envs.drivers import history_drivers_for, opening_logs
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.history import event_count, history_rules, history_text, one_history
from cardzoo.envs.sampling import sample_worlds_with_pasts
from cardzoo.envs.view import agent_name

_WORLDS = 8


class _Logged:
    """A checked state with its log."""

    def __init__(self, opening: CheckedState) -> None:
        self.checked, self.drivers = opening.copy(), history_drivers_for(opening.game)
        self.logs = opening_logs(opening.game, self.checked.states, opening.seats)

    def after(self, action: int) -> "_Logged | None":
        """A copy one step on, or None if that begins another deal."""
        later = copy.copy(self)
        later.checked, later.logs = self.checked.copy(), self.logs.copy()
        later.checked.step(action)
        dealt_anew = self.drivers.step_logged(self.checked.states.repeat(2), later.logs[0], action)
        return None if dealt_anew else later

    def history(self, seat: Seat) -> Histories:
        checked, events = self.checked, event_count(self.logs[0], seat)
        if events >= self.logs.shape[2]:
            raise checked.fault("history", f"{agent_name(seat)} has seen {events} events, past max_events")
        try:
            return one_history(checked.game, self.logs[0, seat, :-1], checked.seats)
        except CardzooError as error:
            raise checked.fault("history", str(error).removesuffix(".")) from None

    def sight(self, seat: Seat) -> bytes:
        return b"".join(each.tobytes() for each in self.checked.observe(seat))


def check_histories(episodes: list[tuple[CheckedState, CheckedState]], rng: np.random.Generator) -> int:
    """Check each episode's first deal. Returns the number of pairs of histories that were compared."""
    deals = [_first_deal(*ends) for ends in episodes]
    compared = sum(_check_deal(moments, rng) for moments in deals)
    if history_rules(episodes[0][0].game).rewind is not None:  # last, since any other fault fails it too
        for moments in deals:
            _check_rewind(moments[0].checked, moments[rng.integers(max(len(moments) - 1, 1))], rng)
    return compared


def _first_deal(opening: CheckedState, end: CheckedState) -> list[_Logged]:
    moments = [_Logged(opening)]
    for action in end.origin.actions:
        if (later := moments[-1].after(action)) is None:
            break
        moments.append(later)
    return moments


def _check_deal(moments: list[_Logged], rng: np.random.Generator) -> int:
    seat = int(rng.integers(moments[0].checked.seats))
    for before, after in pairwise(moments):
        if np.array_equal(before.history(seat), after.history(seat)):
            raise after.checked.fault("history", f"the last action adds no event for {agent_name(seat)}")

    playing = [moment for moment in moments if not moment.checked.over]
    compared = _check_other_actions(playing[rng.integers(len(playing))], seat)
    return compared + _check_other_deal(moments, seat, rng)


def _check_other_actions(moment: _Logged, seat: Seat) -> int:
    checked, is_secret = moment.checked, moment.checked.engine.is_secret
    branches = []
    for action in members(checked.legal()):
        secret = seat != checked.player and is_secret and is_secret(first_struct(checked.states), action)
        if (later := moment.after(action)) is not None:
            branches.append((later, None if secret else action))
    for (one, seen), (other, other_seen) in pairwise(branches):
        alike = seen == other_seen and one.sight(seat) == other.sight(seat)
        _compare(one, other, seat, alike, "after another last action")
    return max(len(branches) - 1, 0)


def _check_other_deal(moments: list[_Logged], seat: Seat, rng: np.random.Generator) -> int:
    """Two cards that `seat` can't see change places, and the same actions follow while they are legal."""
    opening, actions = moments[0].checked, moments[-1].checked.origin.actions
    unseen = Unseen(opening, opening.piles(seat))
    if len(unseen.cards) < 2:
        return 0
    swapped, (first, second) = list(unseen.actual), rng.choice(len(unseen.cards), 2, replace=False)
    swapped[first], swapped[second] = swapped[second], swapped[first]
    if not unseen.is_possible(swapped):
        return 0
    moved = opening.copy()
    unseen.lay(swapped, moved.states)
    change = f"if {unseen.names[first]} and {unseen.names[second]} are swapped at the deal"
    twin: _Logged | None = _Logged(moved)
    for steps, moment in enumerate(moments):
        if twin is None:
            return steps
        alike = twin.sight(seat) == moment.sight(seat)
        _compare(moment, twin, seat, alike, change)
        goes_on = alike and steps < len(actions) and twin.checked.legal() >> actions[steps] & 1
        twin = twin.after(actions[steps]) if goes_on else None
    return len(moments)


def _compare(one: _Logged, other: _Logged, seat: Seat, alike: bool, change: str) -> None:
    if np.array_equal(one.history(seat), other.history(seat)) == alike:
        return
    who, fault = agent_name(seat), one.checked.fault
    if not alike:
        raise fault("history", f"{who} sees something else {change}, but its history is the same")
    texts = [history_text(one.checked.game, each.history(seat)).splitlines() for each in (one, other)]
    line, changed = next(pair for pair in zip_longest(*texts) if pair[0] != pair[1])
    raise fault("leaks", f"{who} sees the same {change}, but its history has {changed!r} for {line!r}")


def _check_rewind(opening: CheckedState, moment: _Logged, rng: np.random.Generator) -> None:
    """The sampler keeps only states whose replay gives the history and the observation back."""
    checked, game, options = moment.checked, opening.game, opening.options
    observation, history = checked.observe(checked.player)[0], moment.history(checked.player)
    try:
        _, pasts = sample_worlds_with_pasts(game, options, observation[None], history[None], _WORLDS, rng)
    except CardzooError:
        raise checked.fault(
            "history", "rewind gives no start that replays to the history of the seat on turn"
        ) from None
    is_listed = why_no_deals(game, options) is None  # then a past is told as packets and actions
    if is_listed and (pasts.openings["player"] != opening.player).any():
        raise checked.fault(
            "history", "a sampled past has another first seat. Number seats in sample as deal does"
        )
