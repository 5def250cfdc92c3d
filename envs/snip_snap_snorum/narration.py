"""Snip Snap Snorum in words."""

from collections.abc import Iterator, Sequence

from cardzoo.envs.core.narration import Event, Narrator, Step, Voice, spelled
from cardzoo.envs.core.view import counted
from cardzoo.envs.snip_snap_snorum.rules import State
from cardzoo.envs.snip_snap_snorum.spec import DECK, FULL_RUN
from cardzoo.envs.snip_snap_snorum.view import latest_run

_FOLLOWING = "Whoever holds the next card up in the suit must play it."
_NEXT_LEAD = "Its last card is called Jingo, and whoever played it leads next."


class SnorumNarrator(Narrator):
    title = "Snip Snap Snorum"

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        yield Event(
            "The cards are dealt, and none are left to draw.",
            "The first seat with no cards left wins. Aces are low, and kings high.",
        )

    def events(self, step: Step, voice: Voice) -> Iterator[Event]:
        after, run = step.after, latest_run(step.after)
        for place, (seat, card, call) in enumerate(run):
            if place >= step.before.run_length:
                rule = ("A lead may be any card, and starts a run.", _FOLLOWING, "")[min(place, 2)]
                yield Event(f"{voice.does(seat, 'play' if place else 'lead')} {spelled(card)}: {call}!", rule)
        if after.over:
            yield from _end_of_game(after, voice)
        elif not after.run_length:
            yield _why_it_stopped(after)

    def waiting(self, state: State, voice: Voice) -> str:
        if state.run_length:
            return f"{voice.does(state.player, 'have')} to play {spelled(DECK.names[state.run_card + 1])}."
        return f"{voice.does(state.player, 'are')} to lead."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        return (
            self.waiting(state, voice)
            if state.run_length
            else f"{voice.does(state.player, 'lead')}, with any card."
        )


def _why_it_stopped(state: State) -> Event:
    if state.ended_length == FULL_RUN:
        return Event("The run stops at its fifth card.", f"A run has five cards at most. {_NEXT_LEAD}")
    if DECK.names[state.ended_card].startswith("K"):
        return Event("The run stops at the king.", f"Nothing follows a king in a run. {_NEXT_LEAD}")
    return Event(
        f"The run stops, since {spelled(DECK.names[state.ended_card + 1])} is already gone.",
        f"A run can't skip a card. {_NEXT_LEAD}",
    )


def _end_of_game(state: State, voice: Voice) -> Iterator[Event]:
    yield Event(
        f"The run stops, since {voice.name(state.player)} {voice.verb(state.player, 'have')} no cards left.",
        "The game ends the moment that a hand is empty, even in mid-run.",
    )
    held = {seat: int(state.hands[seat]).bit_count() for seat in range(state.seats)}
    yield Event(
        " ".join(
            f"{voice.does(seat, 'hold')} {counted(cards, 'card')}." for seat, cards in held.items() if cards
        ),
        "Each card still held pays the winner a point.",
    )
