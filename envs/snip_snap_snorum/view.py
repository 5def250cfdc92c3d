"""A game of Snip Snap Snorum by card names."""

from cardzoo.envs.compiled.structs import Seat
from cardzoo.envs.core.cards import members
from cardzoo.envs.core.view import Area, Pile, Play, TableView, agent_name, counted
from cardzoo.envs.snip_snap_snorum.rules import ALL_CARDS, State
from cardzoo.envs.snip_snap_snorum.spec import DECK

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
    if run := latest_run(state):
        facts["run" if state.run_length else "last run"] = " ".join(
            f"{card} ({call})" for _, card, call in run
        )
    middle = Area({"out of play": Pile(DECK.names_in(ALL_CARDS & ~in_game), lies="gone")}, facts, notes=())
    return TableView(middle, tuple(_seat(state, seat, viewer) for seat in seats), run)


def latest_run(state: State) -> tuple[Play, ...]:
    """The run under way, or else the one that ended last."""
    ended = not state.run_length
    last, length = map(
        int, (state.ended_card, state.ended_length) if ended else (state.run_card, state.run_length)
    )
    if not length:
        return ()
    played_by = {card: seat for seat in range(state.seats) for card in members(state.played[seat])}
    cards = range(last + 1 - length, last + 1)
    return tuple(
        Play(played_by.get(card, int(state.player)), DECK.names[card], call)
        for card, call in zip(cards, calls(length, ended=ended), strict=True)
    )


def _seat(state: State, seat: Seat, viewer: Seat | None) -> Area:
    cards = DECK.names_in(state.hands[seat])
    if viewer in (seat, None):
        hand = Pile(cards)
    else:
        owed = (DECK.names[state.run_card + 1],) if state.run_length and seat == state.player else ()
        hand = Pile(owed, len(cards) - len(owed))
    piles = {"hand": hand, "played": Pile(DECK.names_in(state.played[seat]), lies="gone")}
    return Area(piles, {"cards": str(len(cards))}, (counted(len(cards), "card"),))
