"""Snip Snap Snorum in words: the table by card names, the rules for a newcomer, and what happens."""

from collections.abc import Iterator, Sequence

from cardzoo.envs.arrays import Seat
from cardzoo.envs.cards import members, spelled
from cardzoo.envs.snip_snap_snorum.rules import ALL_CARDS, State
from cardzoo.envs.snip_snap_snorum.spec import DECK, FULL_RUN, Options
from cardzoo.envs.text.narration import Event, Narrator, OptionWords, Step, Topic, Voice, listed, winners
from cardzoo.envs.view import Area, Pile, Play, TableView, agent_name, counted

_CALLS = ("Snip", "Snap", "Snorum", "High cockalorum", "Jingo")

_FOLLOWING = "Whoever holds the next card up in the suit must play it."
_NEXT_LEAD = "Its last card is called Jingo, and whoever played it leads next."
_ENDING = "The game ends the moment that a hand is empty, even in mid-run."
_SCORING = "Each card still held pays the winner a point."

_GLOSSARY = {
    "run": "A run is a row of cards of one suit, each one higher than the last. Its first card is the lead."
}
_OPTION_WORDS = {
    "players": OptionWords("Players", "All 52 cards are dealt among them."),
    "auto_follow": OptionWords(
        "Forced cards",
        "Only the first card of a run is a choice.",
        {True: "play themselves", False: "need a click"},
    ),
}


def view(state: State, viewer: Seat | None) -> TableView:
    seats = range(state.seats)
    in_game = sum(int(state.hands[seat] | state.played[seat]) for seat in seats)
    facts = {"first lead": agent_name(state.opener)}
    if run := _latest_run(state):
        calls = (f"{card} ({call})" for _, card, call in run)
        facts["run" if state.run_length else "last run"] = " ".join(calls)
    middle = Area({"out of play": Pile(DECK.names_in(ALL_CARDS & ~in_game), lies="gone")}, facts, notes=())
    return TableView(middle, tuple(_seat(state, seat, viewer) for seat in seats), run)


class SnorumNarrator(Narrator):
    title = "Snip Snap Snorum"
    option_words = _OPTION_WORDS
    glossary = _GLOSSARY

    def rulebook(self, options: Options) -> Iterator[Topic]:
        yield Topic("The aim", "Be the first with no cards left. One deal is the whole game.")
        yield Topic(
            "The cards", f"All 52 are dealt to the {options.players} players. Aces are low, and kings high."
        )
        for_you = " Such cards are played for you." if options.auto_follow else ""
        yield Topic("Runs", f"Lead any card. {_FOLLOWING}{for_you} The calls are {listed(_CALLS)}.")
        yield Topic(
            "The end of a run",
            f"A run stops at its fifth card, at a king, or when the next card is already gone. {_NEXT_LEAD}",
        )
        yield Topic("Scoring", f"{_ENDING} {_SCORING}")

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        yield Event(
            "The cards are dealt, and none are left to draw.",
            "The first player with no cards left wins. Aces are low, and kings high.",
        )

    def events(self, step: Step, voice: Voice) -> Iterator[Event]:
        for place, (seat, card, call) in enumerate(_latest_run(step.after)):
            if place >= step.before.run_length:
                rule = ("A lead may be any card, and starts a run.", _FOLLOWING, "")[min(place, 2)]
                yield Event(f"{voice.does(seat, 'play' if place else 'lead')} {spelled(card)}: {call}!", rule)

    def outcome(self, step: Step, voice: Voice) -> Iterator[Event]:
        if step.after.over:
            yield from _end_of_game(step.after, voice)
        elif not step.after.run_length:
            yield _why_it_stopped(step.after)

    def result(self, state: State, payoffs: Sequence[float], voice: Voice) -> str:
        (winner,) = winners(payoffs)
        result = f"{voice.does(winner, 'win')} the game, for {counted(int(payoffs[winner]), 'point')}."
        if voice.you is None or voice.you == winner:
            return result
        return f"{result} You pay {-payoffs[voice.you]:g}."

    def waiting(self, state: State, voice: Voice) -> str:
        if state.run_length:
            return f"{voice.does(state.player, 'have')} to play {spelled(DECK.names[state.run_card + 1])}."
        return f"{voice.does(state.player, 'are')} to lead."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        if state.run_length:
            return self.waiting(state, voice)
        return f"{voice.does(state.player, 'lead')}, with any card."


def _calls(length: int, *, ended: bool) -> list[str]:
    """What is called over each card of a run. Jingo ends every run, and a lone card is still Snip."""
    if not ended:
        return list(_CALLS[:length])
    return [*_CALLS[: length - 1], "Jingo"] if length > 1 else ["Snip and Jingo"]


def _latest_run(state: State) -> tuple[Play, ...]:
    """The run under way, or else the one that ended last."""
    ended = not state.run_length
    last = int(state.ended_card if ended else state.run_card)
    length = int(state.ended_length if ended else state.run_length)
    if not length:
        return ()
    played_by = {card: seat for seat in range(state.seats) for card in members(state.played[seat])}
    cards = range(last + 1 - length, last + 1)
    return tuple(
        Play(played_by.get(card, int(state.player)), DECK.names[card], call)
        for card, call in zip(cards, _calls(length, ended=ended), strict=True)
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
        _ENDING,
    )
    held = {seat: int(state.hands[seat]).bit_count() for seat in range(state.seats)}
    debts = (
        f"{voice.does(seat, 'pay')} {counted(cards, 'point')} for {counted(cards, 'card')} left."
        for seat, cards in held.items()
        if cards
    )
    yield Event(" ".join(debts), _SCORING)
