"""A game of Snip Snap Snorum by card names."""

from cardzoo.envs.compiled.records import Seat
from cardzoo.envs.snip_snap_snorum.rules import ALL_CARDS, State
from cardzoo.envs.snip_snap_snorum.spec import DECK
from cardzoo.envs.view import Area, Pile, TableView, agent_name


def view(state: State, viewer: Seat | None) -> TableView:
    seats = range(state.seats)
    in_game = sum(int(state.hands[seat] | state.played[seat]) for seat in seats)
    facts = {"first lead": agent_name(state.opener)}
    if state.run_length:
        last = int(state.run_card)
        facts["run"] = " ".join(DECK.names[last + 1 - int(state.run_length) : last + 1])
    middle = Area({"out of play": Pile(DECK.names_in(ALL_CARDS & ~in_game))}, facts)
    return TableView(middle, tuple(_seat(state, seat, viewer) for seat in seats))


def _seat(state: State, seat: Seat, viewer: Seat | None) -> Area:
    cards = DECK.names_in(state.hands[seat])
    if viewer in (seat, None):
        hand = Pile(cards)
    else:
        owed = (DECK.names[state.run_card + 1],) if state.run_length and seat == state.player else ()
        hand = Pile(owed, len(cards) - len(owed))
    return Area({"hand": hand, "played": Pile(DECK.names_in(state.played[seat]))}, {"cards": str(len(cards))})
