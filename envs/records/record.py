"""Game records: the deals and actions of an episode, by name, which replay exactly."""

import copy
import logging
import math
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cardzoo.envs.base.atomic_writes import create_file
from cardzoo.envs.base.errors import CardzooError, brief, whole_number
from cardzoo.envs.base.files import read_text, user_path
from cardzoo.envs.base.imports import PREFIX
from cardzoo.envs.base.seeding import deal_streams
from cardzoo.envs.compiled.structs import first_struct
from cardzoo.envs.core.cards import members
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.registry import find_game, game_by_id
from cardzoo.envs.core.spelling import normal_spelling
from cardzoo.envs.core.view import agent_name
from cardzoo.envs.play.episode import Episode
from cardzoo.envs.play.timeline import Timeline
from cardzoo.envs.records.record_file import MAX_BYTES, MAX_MOVES, MAX_NAME, Deal, RecordFile, errors_prefixed

if TYPE_CHECKING:
    from cardzoo.envs.adapters.aec import CardEnv


class Record:
    """An episode, finished or not. Get one from `Record.load` or from an env's `record()`."""

    def __init__(self, timeline: Timeline, players: Sequence[str] | None) -> None:
        self.timeline = timeline
        self.game = timeline.game.id
        self.options = timeline.options.model_dump()
        self.players = _checked_players(players, timeline.options.seats)

    @property
    def actions(self) -> list[str]:
        return [self.timeline.game.action_names[action] for action in self.timeline.episode.actions]

    @property
    def payoffs(self) -> list[float] | None:
        """By seat, or None if the episode was not played to its end."""
        episode = self.timeline.episode
        return None if episode.legal or episode.forfeited_by is not None else episode.payoffs()

    def __repr__(self) -> str:
        return f"<record of {len(self.actions)} moves of {self.game}>"

    @classmethod
    def of(cls, episode: Episode, players: Sequence[str] | None = None) -> "Record":
        if len(episode.actions) > MAX_MOVES:
            logging.getLogger("cardzoo").warning(
                f"The record is full: it has only the first {MAX_MOVES:,} of {len(episode.actions):,} moves."
            )
            episode = copy.copy(episode)
            episode.actions, episode.forfeited_by = episode.actions[:MAX_MOVES], None
        record = cls(Timeline(episode), players)
        _require_writable(record.timeline)
        return record

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Record":
        """Read a record, and check it by replaying it. Its game must be registered already."""
        return cls.from_json(read_text(_as_path(path), max_bytes=MAX_BYTES), os.fspath(path))

    @classmethod
    def from_json(cls, text: str, source: str = "The record") -> "Record":
        """Errors call it `source`."""
        with errors_prefixed(source):
            file = RecordFile.from_json(text)
            return cls(_replayed(file), file.players)

    def to_json(self) -> str:
        timeline, deals = self.timeline, []
        _require_writable(timeline)
        position_of, shuffle = timeline.engine.position_of, timeline.episode.shuffle
        for moment in timeline.moments:
            if moment.action is None:
                deals.append(Deal(position=position_of(first_struct(moment.states)) if position_of else None))
            else:
                deals[-1].actions.append(timeline.game.action_names[moment.action])
        return RecordFile(
            game=self.game,
            options={key: value for key, value in self.options.items() if value is not None},
            players=self.players,
            shuffle=None if position_of else f"{shuffle:016x}",
            deals=deals,
            payoffs=self.payoffs and [payoff + 0 for payoff in self.payoffs],  # never -0.0
        ).to_json()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a new file. An existing one is never replaced."""
        path, content = _as_path(path), self.to_json().encode()
        require_new_file(path)
        create_file(path, content)

    def env(self, moves: int | None = None, **settings: Any) -> "CardEnv":
        """An AEC env after that many of the record's actions, by default all. `settings` are `make`'s."""
        from cardzoo.envs.adapters.aec import CardEnv  # an env makes records too

        recorded = self.timeline.episode
        moves = whole_number(
            "moves", len(recorded.actions) if moves is None else moves, 0, len(recorded.actions)
        )
        if clashes := [key for key in settings if key in self.options]:
            raise CardzooError(f"The option {clashes[0]!r} is the record's own, and can't be changed.")
        env = CardEnv(self.timeline.game, **self.options, **settings)
        render_mode, env.render_mode = env.render_mode, None  # the way there is not to be printed
        env.start_from(recorded.restarted().states, deal_streams(None, 1), recorded.shuffle)
        for made, action in enumerate(recorded.actions[:moves], 1):
            env.step(action)
            if state := recorded.given.get(made):
                env.episode.lay_out(state)
        env.render_mode = render_mode
        return env


def require_new_file(path: Path) -> None:
    if os.path.lexists(path):
        raise CardzooError(f"{path} exists already, and a record never replaces a file.")
    if not path.parent.is_dir():
        raise CardzooError(f"There is no folder {path.parent} to write {path.name} into.")


def plain_name(name: str) -> str:
    """`name` without what could steer a terminal or reorder the text around it."""
    kept = (each for each in " ".join(name.split()) if each.isprintable() or each == "\u200d")
    return unicodedata.normalize("NFC", "".join(kept)).strip()


def _as_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise CardzooError(f"A record's file is named by a string or a path, not {brief(path)}.")
    return user_path(path)


def _checked_players(players: Sequence[str] | None, seats: int) -> list[str]:
    if players is None:
        return [agent_name(seat) for seat in range(seats)]
    if not (
        isinstance(players, list | tuple) and [isinstance(each, str) for each in players] == [True] * seats
    ):
        raise CardzooError(f"'players' must be {seats} names, one a seat, not {brief(players)}.")
    return [plain_name(name)[-MAX_NAME:] or agent_name(seat) for seat, name in enumerate(players)]


def _require_writable(timeline: Timeline) -> None:
    episode = timeline.episode
    if episode.shuffle is None:
        raise CardzooError("This episode has no record: it began neither with a deal nor with a position.")
    if timeline.engine.position_of is None:
        dealt = Episode.dealt(timeline.game, timeline.options, episode.shuffle)
        if len(episode.given) > 1 or dealt.states != timeline.moments[0].states:
            raise CardzooError(f"To record a position, the engine of {timeline.game.id} needs position_of.")


def _game_named(name: str) -> Game:
    """In any spelling, but never as a `py:` name."""
    if ":" in name:
        return game_by_id(name)
    try:
        return find_game(name)
    except CardzooError as error:
        raise CardzooError(f"{error} For a game of your own, add --game {PREFIX}file.py:GAME.") from None


def _replayed(file: RecordFile) -> Timeline:
    game = _game_named(file.game)
    options = game.parse_options(file.options or {})
    actions = [_action_names(deal, game) for deal in file.deals]
    if (moves := sum(map(len, actions))) > MAX_MOVES:
        raise CardzooError(f"It has {moves:,} moves, and the limit is {MAX_MOVES:,}.")
    timeline = Timeline(Episode.dealt(game, options, int(file.shuffle or "0", 16)))
    for number, deal in enumerate(file.deals, 1):
        with errors_prefixed(f"deal {number}"):
            _begin_deal(timeline, number, deal, shuffled=file.shuffle is not None)
        for name in actions[number - 1]:
            with errors_prefixed(f"move {len(timeline.episode.actions) + 1} (deal {number})"):
                timeline.step(_legal_action(timeline, number, name))
    if timeline.moments[-1].deal > len(file.deals) and file.shuffle is None:
        timeline.moments.pop()  # the match goes on, but the record doesn't say with which cards
    if file.payoffs is not None:
        _check_payoffs(timeline.episode, file.payoffs)
    return timeline


def _action_names(deal: Deal, game: Game) -> list[Any]:
    """`king hearts` reads as one card, unless both words are actions of the game."""
    own = {normal_spelling(name) for name in game.action_names}
    names: list[Any] = []
    for name in deal.actions:
        words = name.split() if isinstance(name, str) else []
        are_several = len(words) > 1 and normal_spelling(name) not in own
        names += words if are_several and own.issuperset(map(normal_spelling, words)) else [name]
    return names


def _begin_deal(timeline: Timeline, number: int, deal: Deal, *, shuffled: bool) -> None:
    episode = timeline.episode
    if timeline.moments[-1].deal != number:
        state = f"deal {number - 1} is unfinished" if episode.legal else "the game is over"
        raise CardzooError(f"It can't begin, since {state} after move {len(episode.actions)}.")
    if deal.position is None:
        if not shuffled:
            raise CardzooError("It has no 'position', and the record has no 'shuffle' to deal it from.")
        return
    due, carried = (
        episode.player,
        {name: episode.states[name].copy() for name in timeline.engine.carried_over},
    )
    timeline.set_position(deal.position)
    if number > 1:
        if episode.player != due:
            raise CardzooError(
                f"Seat {due} is to begin it, but its position has seat {episode.player} on turn."
            )
        for name, value in carried.items():
            if not np.array_equal(episode.states[name], value):
                raise CardzooError(f"Its position changes the {name}, which is {value[0].tolist()} by now.")


def _legal_action(timeline: Timeline, deal: int, name: Any) -> int:
    episode, names = timeline.episode, timeline.game.action_names
    action = timeline.game.action_index(name)
    if not episode.legal or timeline.moments[-1].deal != deal:
        raise CardzooError(
            f"{names[action]} comes after the end of the {'deal' if episode.legal else 'game'}."
        )
    if not episode.legal >> action & 1:
        legal = " ".join(names[each] for each in members(episode.legal))
        raise CardzooError(f"{names[action]} is not legal for seat {episode.player}. Legal actions: {legal}.")
    return action


def _check_payoffs(episode: Episode, stated: list[float]) -> None:
    moves = len(episode.actions)
    if episode.legal:
        raise CardzooError(f"It has 'payoffs', but the game goes on after its last move, move {moves}.")
    paid = [payoff + 0 for payoff in episode.payoffs()]
    if len(stated) != len(paid) or not all(
        math.isclose(*pair, rel_tol=1e-5) for pair in zip(stated, paid, strict=True)
    ):
        raise CardzooError(f"Its 'payoffs' are {brief(stated)}, but move {moves} ends the game with {paid}.")
