"""A game as text for a language model: its rules, a prompt for each decision, and the move in a reply."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cardzoo.envs.arrays import NONE
from cardzoo.envs.cards import RANK_WORDS, rank_and_suit, spelled, suit_word
from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.history import history_text, one_history
from cardzoo.envs.options import AnyOptions, GameOptions, takes_options
from cardzoo.envs.sampling import can_sample_pasts, sample_worlds, sample_worlds_with_pasts
from cardzoo.envs.text.narration import Voice
from cardzoo.envs.text.replies import chosen_action
from cardzoo.envs.text.scenes import narration_at, rulebook, scene_at
from cardzoo.envs.validation import one_row, require_unit_range
from cardzoo.envs.view import Area, agent_name

_CARD_NAMES = "A card is named by its rank and its suit: AS is the ace of spades, and TH the ten of hearts."
_QUESTION = 'Choose one legal move. End your reply with "Move:" and its name.'


@takes_options
def to_text(game: str | Game, *, options: AnyOptions = None, **keywords: Any) -> "GameText":
    """`game` as text: its `rules` for these options, a `prompt` for each move, and `parse` for replies."""
    game = find_game(game)
    return GameText(game, game.parse_options(options))


class GameText:
    """Get one from `cardzoo.to_text`."""

    def __init__(self, game: Game, options: GameOptions) -> None:
        self.game, self.options = game, options
        engine = game.load_engine()
        self._can_rewind = can_sample_pasts(game)
        self._names_by_spelling = {spelled(card): card for card in engine.card_names if rank_and_suit(card)}
        title = engine.narrator.title or game.name.replace("_", " ")
        paragraphs = [
            f"You are playing {title}, a card game for {options.seats} players.",
            *(f"{topic.title}: {topic.text}" for topic in rulebook(game, options)),
            *([_CARD_NAMES] if self._names_by_spelling else []),
        ]
        self.rules = "\n\n".join(paragraphs)
        """The rulebook for these options."""

    def prompt(self, observation: Any, action_mask: Any, history: Any = None) -> str:
        """What the seat on turn sees, and its legal moves. With a `history`, the deal so far comes first."""
        legal = [self.game.action_names[action] for action in self._legal(action_mask)]
        timeline = self._fitting_game(observation, history)
        seat, seats = timeline.episode.player, self.options.seats
        names = [f"Player {(each - seat) % seats + 1}" if seats > 2 else "Opponent" for each in range(seats)]
        voice = Voice(names, seat, seat)
        scene = scene_at(timeline, -1, voice)
        choices = {choice.action: choice for choice in scene.choices}
        if strays := [name for name in legal if name not in choices]:
            raise CardzooError(f"The action mask allows {strays[0]}, which the observation rules out.")

        story = [] if history is None else list(self._story(timeline, history, voice))
        moves = [
            f"- {name}: {_card_words(name)}"
            if choices[name].is_card
            else f"- {name}: {choices[name].label}. {choices[name].rule}".rstrip()
            for name in legal
        ]
        parts = [
            *([["The deal so far:", *story]] if story else []),
            ["The table now:", *_table(timeline.episode, voice)],
            [scene.prompt, "Your legal moves:", *moves],
            [_QUESTION],
        ]
        text = "\n\n".join("\n".join(lines) for lines in parts)
        return re.sub(r"(?:10|\w)[♠♥♦♣]", lambda card: self._names_by_spelling.get(card[0], card[0]), text)

    def parse(self, reply: str, action_mask: Any) -> int:
        """The number of the action that `reply` chooses, or a `CardzooError` that says what to answer."""
        if not isinstance(reply, str):
            raise CardzooError(f"A reply is a string, not {brief(reply)}.")
        return chosen_action(reply, self.game, self._legal(action_mask))

    def _legal(self, action_mask: Any) -> list[int]:
        mask = one_row("action_mask", action_mask, len(self.game.action_names), np.bool_)
        if not mask.any():
            raise CardzooError("The action mask is all zeros: that seat is not on turn, or its game is over.")
        return [int(action) for action in np.flatnonzero(mask)]

    def _fitting_game(self, observation: Any, history: Any) -> Timeline:
        """Any game that looks like this to the seat. Narrators tell a seat the same in all of them."""
        game, options, rng = self.game, self.options, np.random.default_rng(0)
        observations = one_row("observation", observation, game.observation.size, np.float32)[np.newaxis]
        require_unit_range(observations)
        if history is None or not self._can_rewind:
            return Timeline(Episode(game, options, sample_worlds(game, options, observations, 1, rng).states))
        events = one_history(game, history, options.seats)
        _, pasts = sample_worlds_with_pasts(game, options, observations, events[np.newaxis], 1, rng)
        timeline = Timeline(Episode(game, options, pasts.openings))
        for action in pasts.actions[pasts.actions != NONE].tolist():
            timeline.step(action)
        return timeline

    def _story(self, timeline: Timeline, history: Any, voice: Voice) -> Iterator[str]:
        if not self._can_rewind:
            yield f'("me" is you, and "+1" the next player.)\n{history_text(self.game, history)}'
            return
        for index in range(len(timeline.moments)):
            events, outcome = narration_at(timeline, index, voice)
            yield " ".join(event.text for event in events + outcome)


def _table(episode: Episode, voice: Voice) -> Iterator[str]:
    """The middle, and then each seat in playing order, beginning with the one that is spoken to."""
    view, seats = episode.view(episode.player), episode.options.seats
    names = {agent_name(seat): voice.name(seat) for seat in range(seats)}
    yield from _area("Middle", view.middle, names)
    for offset in range(seats):
        seat = (episode.player + offset) % seats
        yield from _area(voice.names[seat] if offset else "You", view.seats[seat], names)


def _area(title: str, area: Area, names: Mapping[str, str]) -> Iterator[str]:
    facts = ", ".join(f"{label} {value}" for label, value in area.facts.items())
    yield re.sub(r"player_\d+", lambda seat: names.get(seat[0], seat[0]), f"{title}: {facts}".rstrip())
    for label, pile in area.piles.items():
        if pile.cards or pile.hidden:
            yield f"  {label}: {' '.join([*pile.cards, *[f'({pile.hidden} hidden)'] * bool(pile.hidden)])}"


def _card_words(card: str) -> str:
    if rank_and_suit(card) is None:
        return "a card"
    return f"the {RANK_WORDS.get(card[0], card[0])} of {suit_word(card[1])}"
