"""Telling people what happens. A game's narrator reads the states before and after each real step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, NamedTuple

from cardzoo.envs.cards import spelled

_IRREGULAR = {"are": "is", "have": "has", "marry": "marries", "go": "goes", "pass": "passes"}


class Event(NamedTuple):
    text: str
    rule: str = ""
    """The rule behind it, as a beginner would want to hear it."""


class Topic(NamedTuple):
    """A paragraph of a game's rules."""

    title: str
    text: str


class OptionWords(NamedTuple):
    """What people are told of an option, in place of its name, its docstring and its values."""

    label: str
    meaning: str
    values: Mapping[Any, str] = MappingProxyType({})


class Step(NamedTuple):
    """An action, with the states around it. If it ended a deal, `after` is that deal's end, and `over`."""

    seat: int
    action: int
    name: str
    before: Any
    after: Any


@dataclass(frozen=True)
class Voice:
    """Whom a story is told to, and what the seats are called in it."""

    names: Sequence[str]
    viewer: int | None
    """The seat whose knowledge the story keeps to, or None with all cards open."""
    you: int | None = None
    """The seat that is spoken to."""

    def sees(self, seat: int) -> bool:
        return self.viewer is None or self.viewer == seat

    def name(self, seat: int) -> str:
        """For the middle of a sentence."""
        return "you" if seat == self.you else self.names[seat]

    def does(self, seat: int, verb: str) -> str:
        """`You take` or `Anna takes`, to begin a sentence."""
        return f"{'You' if seat == self.you else self.names[seat]} {self.verb(seat, verb)}"

    def verb(self, seat: int, verb: str) -> str:
        return verb if seat == self.you else _IRREGULAR.get(verb, f"{verb}s")

    def all_do(self, seats: Sequence[int], verb: str) -> str:
        """`does`, for one seat or several."""
        if len(seats) == 1:
            return self.does(seats[0], verb)
        others = [self.names[seat] for seat in seats if seat != self.you]
        return f"{listed(['You'] * (self.you in seats) + others)} {verb}"

    def each_with(self, figures: Iterable[object]) -> str:
        """`you 3, Anna 0`, from a figure for each seat."""
        return ", ".join(f"{self.name(seat)} {figure}" for seat, figure in enumerate(figures))


class Narrator:
    """The plain narrator, which a game's own extends. None may tell a seat what its view hides."""

    title = ""
    """What people call the game."""
    long_game: Mapping[str, Any] = MappingProxyType({})
    """The options that people play with, unless they choose others."""
    short_game: Mapping[str, Any] = MappingProxyType({})
    """The options that keep a game short enough to learn it from."""
    first_game: Mapping[str, Any] = MappingProxyType({})
    """The options that suit a newcomer. The lobby and lessons begin with them."""
    option_words: Mapping[str, OptionWords] = MappingProxyType({})
    """What the lobby calls each option and its values."""
    glossary: Mapping[str, str] = MappingProxyType({})
    """A sentence for each of the game's own words. A lesson says it where the word first comes up."""
    chapters: Sequence[str] = ("A whole game",)
    """The kinds of deal that a lesson shows, the most basic first."""

    def rulebook(self, options: Any) -> Iterable[Topic]:
        """The rules under these options, in short. The first topic is the aim of the game."""
        return ()

    def chapter_of(self, state: Any) -> int:
        """The index in `chapters` of a deal that has ended in `state`."""
        return 0

    def opening(self, state: Any, voice: Voice) -> Iterable[Event]:
        """As a deal begins."""
        yield Event("The cards are dealt.")

    def events(self, step: Step, voice: Voice) -> Iterable[Event]:
        """What a step did, read from the states before and after it, each as `Event(text, rule)`."""
        yield Event(f"{voice.does(step.seat, 'play')} {spelled(step.name)}.")

    def outcome(self, step: Step, voice: Voice) -> Iterable[Event]:
        """Follows `events`: why the step ended a deal or a part of one, and what that scored."""
        return ()

    def result(self, state: Any, payoffs: Sequence[float], voice: Voice) -> str:
        """Who has won the game, with the score as players count it."""
        paid = voice.each_with(f"{payoff:+g}" for payoff in payoffs)
        won = winners(payoffs)
        return f"{voice.all_do(won, 'win') if won else 'Nobody wins'}. Payoffs: {paid}."

    def waiting(self, state: Any, voice: Voice) -> str:
        """Who is on turn and for what, as all can see it."""
        return f"{voice.does(state.player, 'are')} on turn."

    def choices(self, state: Any, legal: Sequence[str], voice: Voice) -> str:
        """What the seat on turn can do, told to someone who sees its cards."""
        return f"{voice.does(state.player, 'choose')} {listed(map(spelled, legal), 'or')}."

    def offer(self, state: Any, name: str) -> Event:
        """The words on the button of a legal action that is not a card, and what it would do."""
        return Event(name[:1].upper() + name[1:].replace(":", " "))


def winners(payoffs: Sequence[float]) -> list[int]:
    return [seat for seat, payoff in enumerate(payoffs) if payoff > 0]


def listed(items: Iterable[str], last_joint: str = "and") -> str:
    *others, last = items
    return f"{', '.join(others)} {last_joint} {last}" if others else last
