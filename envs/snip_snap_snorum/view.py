"""A game of Snip Snap Snorum by card names."""

from cardzoo.envs.compiled.records import Seat
from cardzoo.envs.snip_snap_snorum.rules import ALL_CARDS, State
from cardzoo.envs.snip_snap_snorum.spec import DECK
from cardzoo.envs.view import Area, Pile, TableView, agent_name

CALLS = ("Snip", "Snap", "Snorum", "High cockalorum", "Jingo")


def calls(length: int, *, ended: bool) -> list[str]:
    """What is called over each card of a run. Jingo ends every run, and a lone card is still Snip."""
    if not ended:
        return list(CALLS[:length])
    return [*CALLS[: length - 1], "Jingo"] if length > 1 else ["Snip and Jingo"]


def view(state: State, viewer: Seat | None) -> TableView:
    seats = range(state.seats)
    in_game = sum(int(state.hands[seat] | state.played[seat]) for seat in seats)
    facts = {"first lead": agent_name(state.opener)}
    if state.run_length:
        facts["run"] = _called_run(int(state.run_card), int(state.run_length), ended=False)
    elif state.ended_length:
        facts["last run"] = _called_run(int(state.ended_card), int(state.ended_length), ended=True)
    middle = Area({"out of play": Pile(DECK.names_in(ALL_CARDS & ~in_game))}, facts)
    return TableView(middle, tuple(_seat(state, seat, viewer) for seat in seats))


def _called_run(last: int, length: int, *, ended: bool) -> str:
    cards = DECK.names[last + 1 - length : last + 1]
    return " ".join(f"{card} ({call})" for card, call in zip(cards, calls(length, ended=ended), strict=True))


def _seat(state: State, seat: Seat, viewer: Seat | None) -> Area:
    cards = DECK.names_in(state.hands[seat])
    if viewer in (seat, None):
        hand = Pile(cards)
    else:
        owed = (DECK.names[state.run_card + 1],) if state.run_length and seat == state.player else ()
        hand = Pile(owed, len(cards) - len(owed))
    return Area({"hand": hand, "played": Pile(DECK.names_in(state.played[seat]))}, {"cards": str(len(cards))})
