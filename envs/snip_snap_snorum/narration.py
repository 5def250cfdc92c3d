"""Snip Snap Snorum in words."""

from collections.abc import Iterator, Sequence

from cardzoo.envs.core.narration import Event, Narrator, Step, Topic, Voice, spelled, winners
from cardzoo.envs.core.view import counted
from cardzoo.envs.snip_snap_snorum import rulebook
from cardzoo.envs.snip_snap_snorum.rules import State
from cardzoo.envs.snip_snap_snorum.spec import DECK, FULL_RUN, Options
from cardzoo.envs.snip_snap_snorum.view import latest_run


class SnorumNarrator(Narrator):
    title = "Snip Snap Snorum"
    option_words = rulebook.OPTION_WORDS
    glossary = rulebook.GLOSSARY

    def rulebook(self, options: Options) -> Iterator[Topic]:
        return rulebook.topics(options)

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        yield Event(
            "The cards are dealt, and none are left to draw.",
            "The first player with no cards left wins. Aces are low, and kings high.",
        )

    def events(self, step: Step, voice: Voice) -> Iterator[Event]:
        for place, (seat, card, call) in enumerate(latest_run(step.after)):
            if place >= step.before.run_length:
                rule = ("A lead may be any card, and starts a run.", rulebook.FOLLOWING, "")[min(place, 2)]
                yield Event(f"{voice.does(seat, 'play' if place else 'lead')} {spelled(card)}: {call}!", rule)

    def outcome(self, step: Step, voice: Voice) -> Iterator[Event]:
        if step.after.over:
            yield from _end_of_game(step.after, voice)
        elif not step.after.run_length:
            yield _why_it_stopped(step.after)

    def result(self, state: State, payoffs: Sequence[float], voice: Voice) -> str:
        (winner,) = winners(payoffs)
        return f"{voice.does(winner, 'win')} the game, for {counted(int(payoffs[winner]), 'point')}."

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
        return Event(
            "The run stops at its fifth card.", f"A run has five cards at most. {rulebook.NEXT_LEAD}"
        )
    if DECK.names[state.ended_card].startswith("K"):
        return Event("The run stops at the king.", f"Nothing follows a king in a run. {rulebook.NEXT_LEAD}")
    return Event(
        f"The run stops, since {spelled(DECK.names[state.ended_card + 1])} is already gone.",
        f"A run can't skip a card. {rulebook.NEXT_LEAD}",
    )


def _end_of_game(state: State, voice: Voice) -> Iterator[Event]:
    yield Event(
        f"The run stops, since {voice.name(state.player)} {voice.verb(state.player, 'have')} no cards left.",
        rulebook.ENDING,
    )
    held = {seat: int(state.hands[seat]).bit_count() for seat in range(state.seats)}
    yield Event(
        " ".join(
            f"{voice.does(seat, 'hold')} {counted(cards, 'card')}." for seat, cards in held.items() if cards
        ),
        rulebook.SCORING,
    )
