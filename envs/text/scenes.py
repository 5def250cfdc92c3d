"""One moment of a game as a viewer gets it. The terminal, pictures and the browser all draw this."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from cardzoo.envs.arrays import first_struct
from cardzoo.envs.cards import SUIT_SYMBOLS, members, rank_and_suit, spelled
from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.episode import Timeline
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.narration import Event, Narrator, Step, Topic, Voice
from cardzoo.envs.view import Area, Pile, Play, TableView

RECORD_STOPS = "The record stops here, before the end of the game."
_SUIT_ORDER = "SHCD"  # so that colours alternate in a hand
_PLAYED = ("gone", "in the trick")


@dataclass(frozen=True)
class Heap:
    label: str
    cards: tuple[str | None, ...]
    """None for each card that the viewer can't see."""
    stacked: bool = False
    crosswise: str | None = None
    covered: bool = False
    """Whether the crosswise card lies on top, and not underneath."""

    @property
    def size(self) -> int:
        return len(self.cards) + (self.crosswise is not None)


@dataclass(frozen=True)
class Place:
    name: str
    hand: tuple[str | None, ...]
    heaps: tuple[Heap, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Choice:
    action: str
    label: str
    rule: str = ""
    is_card: bool = False

    @property
    def in_a_sentence(self) -> str:
        return self.label if self.is_card else f'"{self.label}"'


@dataclass(frozen=True, kw_only=True)
class Scene:
    """It holds nothing that its viewer can't know."""

    deal: int
    moves: int
    mover: int | None
    """The seat whose action led here. None as a deal begins."""
    turn: int | None
    """None at the end of a deal."""
    seats: tuple[Place, ...]
    heaps: tuple[Heap, ...]
    notes: tuple[str, ...]
    trump: str
    trick: tuple[Play, ...]
    taken_by: int | None
    """Who has just won `trick`."""
    gone: tuple[str, ...]
    """The cards that have been played."""
    events: tuple[Event, ...]
    outcome: str
    """Those of the events that tell why a deal or a part of one has ended, and what that scored."""
    prompt: str
    """What comes next, or the result."""
    choices: tuple[Choice, ...]
    """The legal actions, if the viewer sees the hand on turn."""
    payoffs: tuple[float, ...] | None

    @property
    def trump_and_notes(self) -> tuple[str, ...]:
        return (f"{SUIT_SYMBOLS[self.trump]} trumps", *self.notes) if self.trump else self.notes


def scene_at(timeline: Timeline, index: int, voice: Voice) -> Scene:
    index = range(len(timeline.moments))[index]
    states, action, deal, moves = timeline.moments[index]
    engine, episode, state = timeline.engine, timeline.episode, first_struct(states)
    view = engine.view(state, voice.viewer)
    events, outcome = narration_at(timeline, index, voice)
    trick, taken_by, mover = view.trick, None, None
    if action is not None:
        before, name = first_struct(timeline.moments[index - 1].states), timeline.game.action_names[action]
        mover = int(before.player)
        # The engine clears a trick in the step that completes it, but people want to see it.
        if not trick and name in engine.card_names and (led := engine.view(before, voice.viewer).trick):
            trick, taken_by = (*led, Play(mover, name)), int(state.player)

    turn, legal = drivers_for(timeline.game).turn(states, 0)
    payoffs = None
    if index == len(timeline.moments) - 1 and not episode.legal:
        payoffs, legal = tuple(payoff + 0 for payoff in episode.payoffs()), 0
        if episode.forfeited_by is not None:
            outcome += (Event(f"{voice.does(episode.forfeited_by, 'forfeit')} with an illegal action."),)
    names = [timeline.game.action_names[each] for each in members(legal)] if voice.sees(turn) else []
    prompt = _result(timeline, state, payoffs, voice) if payoffs else _prompt(timeline, state, names, voice)
    return Scene(
        deal=deal,
        moves=moves,
        mover=mover,
        turn=turn if legal else None,
        seats=tuple(
            _place(name, area, engine.card_names) for name, area in zip(voice.names, view.seats, strict=True)
        ),
        heaps=_heaps(view.middle),
        notes=_notes(view.middle),
        trump=view.trump,
        trick=trick,
        taken_by=taken_by,
        gone=tuple(card for pile in _piles(view) if pile.lies in _PLAYED for card in pile.cards),
        events=events + outcome,
        outcome=" ".join(event.text for event in outcome),
        prompt=prompt,
        choices=tuple(_choice(timeline, state, name) for name in names),
        payoffs=payoffs,
    )


def narration_at(timeline: Timeline, index: int, voice: Voice) -> tuple[tuple[Event, ...], tuple[Event, ...]]:
    """The narrator's `events` that led to a moment, and its `outcome`."""
    states, action, *_ = timeline.moments[index]
    engine, state = timeline.engine, first_struct(states)
    if action is None:
        return tuple(engine.narrator.opening(state, voice)), ()
    before = first_struct(timeline.moments[index - 1].states)
    step = Step(int(before.player), action, timeline.game.action_names[action], before, state)
    if engine.is_secret and not voice.sees(step.seat) and engine.is_secret(before, action):
        step = step._replace(action=-1, name="in secret")  # or the plain narrator would name it
    return tuple(engine.narrator.events(step, voice)), tuple(engine.narrator.outcome(step, voice))


def rulebook(game: Game, options: GameOptions) -> list[Topic]:
    """The narrator's, with its glossary. If it has none, the game's summary and what its options mean."""
    narrator, fields = game.load_engine().narrator, game.options.model_fields
    topics = list(narrator.rulebook(options)) or [
        Topic("The game", f"{game.summary}."),
        *(Topic(f"{name} = {value}", fields[name].description or "") for name, value in options),
    ]
    return [*topics, Topic("Words", "\n".join(narrator.glossary.values()))] if narrator.glossary else topics


def cards_in_use(timeline: Timeline) -> list[str]:
    """The deck of this game, which its options may make smaller than the engine's."""
    view = timeline.engine.view(first_struct(timeline.moments[0].states), None)
    return _in_order((card for pile in _piles(view) for card in pile.cards), timeline.engine.card_names)


def _prompt(timeline: Timeline, state: Any, legal: list[str], voice: Voice) -> str:
    if state.over:
        return "The deal is over."
    narrator = timeline.engine.narrator
    return narrator.choices(state, legal, voice) if legal else narrator.waiting(state, voice)


def _result(timeline: Timeline, state: Any, payoffs: tuple[float, ...], voice: Voice) -> str:
    """A forfeit is no part of a game's rules, so the game has no score for it."""
    narrator = timeline.engine.narrator if timeline.episode.forfeited_by is None else Narrator()
    return narrator.result(state, payoffs, voice)


def _choice(timeline: Timeline, state: Any, name: str) -> Choice:
    if name in timeline.engine.card_names:
        return Choice(name, spelled(name), is_card=True)
    return Choice(name, *timeline.engine.narrator.offer(state, name))


def _in_order(cards: Iterable[str], deck: tuple[str, ...]) -> list[str]:
    return sorted(
        cards, key=lambda card: (_SUIT_ORDER.index(card[1]) if rank_and_suit(card) else 0, deck.index(card))
    )


def _place(name: str, area: Area, deck: tuple[str, ...]) -> Place:
    hand = area.piles["hand"]
    others = replace(area, piles={label: pile for label, pile in area.piles.items() if label != "hand"})
    return Place(name, (*[None] * hand.hidden, *_in_order(hand.cards, deck)), _heaps(others), _notes(area))


def _heaps(area: Area) -> tuple[Heap, ...]:
    heaps: list[Heap] = []
    for label, pile in area.piles.items():
        if pile.lies in ("under", "over") and pile.cards and heaps:
            heaps[-1] = replace(heaps[-1], crosswise=pile.cards[0], covered=pile.lies == "over")
        elif pile.lies not in _PLAYED and (pile.cards or pile.hidden):
            heaps.append(Heap(label, (*[None] * pile.hidden, *pile.cards), pile.lies == "stacked"))
    return tuple(heaps)


def _notes(area: Area) -> tuple[str, ...]:
    facts = tuple(f"{label} {value}" for label, value in area.facts.items())
    return facts if area.notes is None else area.notes


def _piles(view: TableView) -> list[Pile]:
    return [pile for area in (view.middle, *view.seats) for pile in area.piles.values()]
