"""Game records: the deals and actions of an episode, by name, which replay exactly."""

import json
import os
import random
import re
import unicodedata
from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field, field_validator

from cardzoo.envs.arrays import first_struct
from cardzoo.envs.cards import members, name_meant, normal_spelling
from cardzoo.envs.episode import Episode, Timeline
from cardzoo.envs.errors import CardzooError, brief, errors_prefixed, whole_number
from cardzoo.envs.files import create_file, read_text, require_new_file, user_path
from cardzoo.envs.game import Game, find_game, game_by_id
from cardzoo.envs.options import CardNames, GameOptions
from cardzoo.envs.settings import Float, Int, Settings
from cardzoo.envs.user_code import PREFIX
from cardzoo.envs.validation import deal_streams
from cardzoo.envs.view import agent_name

if TYPE_CHECKING:
    from cardzoo.envs.aec import CardEnv

FORMAT = "cardzoo-record"
VERSION = 1
MAX_BYTES = 4 * 2**20
MAX_MOVES = 100_000
MAX_DEPTH = 16
MAX_NAME = 200
_ENV_SETTINGS = ("render_mode", "render_view", "on_illegal", "history")
MAX_PART = 16_384
"""Characters in a record apart from its deals, and in a deal apart from its actions."""


class _Deal(Settings):
    position: dict[str, Any] | None = None
    actions: CardNames = Field(default_factory=list)


class _RecordFile(Settings):
    format: str = FORMAT
    version: Int = VERSION
    game: str
    options: dict[str, Any] | None = None
    players: list[str] | None = None
    shuffle: str | None = None
    deals: list[_Deal] = Field(min_length=1)
    payoffs: list[Float] | None = None

    @field_validator("shuffle")
    @classmethod
    def _is_hexadecimal(cls, shuffle: str | None) -> str | None:
        if shuffle is not None and not re.fullmatch("[0-9a-fA-F]{16}", shuffle):
            raise ValueError(f"should be 16 hexadecimal digits, not {brief(shuffle)}")
        return shuffle

    @classmethod
    def from_json(cls, text: str) -> "_RecordFile":
        values = _parse_json(text)
        if not isinstance(values, dict) or str(values.get("format")).strip().lower() != FORMAT:
            raise CardzooError(f'This is not a game record: it lacks "format": "{FORMAT}".')
        if "version" not in values:
            raise CardzooError("The record key 'version' is missing.")
        if str(values["version"]).strip() not in (f"{VERSION}", f"{VERSION}.0"):
            raise CardzooError(
                f"The record's 'version' is {brief(values['version'])}, and this cardzoo reads {VERSION}."
            )
        _require_small(values, "deals")
        if isinstance(values.get("deals"), list):
            values["deals"] = [_parse_deal(number, deal) for number, deal in enumerate(values["deals"], 1)]
        return cls.parse(values | {"format": FORMAT}, "record key")

    def to_json(self) -> str:
        """A line for each key, and two for each deal."""
        lines = []
        for key, value in self.model_dump().items():
            if key == "deals":
                deals = (",\n     ".join(_pairs(deal)) for deal in value)
                lines.append('"deals": [\n' + ",\n".join(f"    {{{deal}}}" for deal in deals) + "\n  ]")
            else:
                lines += _pairs({key: value})
        return "{\n  " + ",\n  ".join(lines) + "\n}\n"


def _parse_deal(number: int, values: object) -> _Deal:
    with errors_prefixed(f"deal {number}"):
        if isinstance(values, dict):
            _require_small(values, "actions")
        return _Deal.parse(values, "deal key")


def _require_small(values: dict[str, Any], long_key: str) -> None:
    """Explaining each fault of a huge value would take minutes."""
    length = 0
    for key in (key for key in values if key != long_key):
        if (length := length + len(json.dumps({key: values[key]}))) > MAX_PART:
            raise CardzooError(
                f"At the key {brief(key)}, all but {long_key!r} exceeds {MAX_PART:,} characters."
            )


def _pairs(values: dict[str, Any]) -> list[str]:
    present = {key: value for key, value in values.items() if value is not None}
    return [f'"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in present.items()]


def _parse_json(text: str) -> Any:
    if not text.strip():
        raise CardzooError("The file is empty.")
    too_deep = CardzooError(f"Lists and objects are nested more than {MAX_DEPTH} deep.")
    try:
        values = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        found = brief(rest[:30]) if (rest := text[error.pos :].strip()) else "the end"
        cause = f"{error.msg.removesuffix(' at')} at {found}"
        raise CardzooError(f"Not valid JSON at {where}: {cause}.") from None
    except RecursionError:
        raise too_deep from None
    except CardzooError:
        raise
    except ValueError:
        raise CardzooError("It holds a number with thousands of digits.") from None

    level = [values]
    for _ in range(MAX_DEPTH):
        containers = (each for each in level if isinstance(each, dict | list))
        level = [item for each in containers for item in (each.values() if isinstance(each, dict) else each)]
    if level:
        raise too_deep
    return values


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in pairs:
        if key in values:
            raise CardzooError(f"The key {brief(key)} is repeated.")
        values[key] = value
    return values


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
            raise CardzooError(
                f"A record holds up to {MAX_MOVES:,} moves, and this game has {len(episode.actions):,}."
            )
        record = cls(Timeline(episode), players)
        _require_writable(record.timeline)
        return record

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Record":
        """Read a record, and check it by replaying it. Its game must be registered already."""
        return cls.from_json(
            read_text(user_path(path, "A record's file"), max_bytes=MAX_BYTES), os.fspath(path)
        )

    @classmethod
    def from_json(cls, text: str, source: str = "The record") -> "Record":
        """Errors call it `source`."""
        with errors_prefixed(source):
            file = _RecordFile.from_json(text)
            return cls(_replayed(file), file.players)

    def to_json(self) -> str:
        timeline, deals = self.timeline, []
        _require_writable(timeline)
        position_of, shuffle = timeline.engine.position_of, timeline.episode.shuffle
        for moment in timeline.moments:
            if moment.action is None:
                position = position_of(first_struct(moment.states)) if position_of else None
                deals.append(_Deal(position=position))
            else:
                deals[-1].actions.append(timeline.game.action_names[moment.action])
        text = _RecordFile(
            game=self.game,
            options={key: value for key, value in self.options.items() if value is not None},
            players=self.players,
            shuffle=None if position_of else f"{shuffle:016x}",
            deals=deals,
            payoffs=self.payoffs and [payoff + 0 for payoff in self.payoffs],  # never -0.0
        ).to_json()
        if (size := len(text.encode())) > MAX_BYTES:
            raise CardzooError(f"A record holds up to {MAX_BYTES:,} bytes, and this game takes {size:,}.")
        return text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to a new file. An existing one is never replaced."""
        path, content = user_path(path, "A record's file"), self.to_json().encode()
        require_new_file(path)
        create_file(path, content)

    def env(self, moves: int | None = None, **settings: Any) -> "CardEnv":
        """An AEC env after that many of the record's actions, by default all. `settings` are `make`'s."""
        from cardzoo.envs.aec import CardEnv  # an env makes records too

        recorded = self.timeline.episode
        total = len(recorded.actions)
        moves = total if moves is None else whole_number("moves", moves, 0, total)
        if clashes := [key for key in settings if key in self.options and key not in _ENV_SETTINGS]:
            raise CardzooError(f"The option {clashes[0]!r} is the record's own, and can't be changed.")
        env = CardEnv(self.timeline.game, options=self.timeline.options, **settings)
        render_mode, env.render_mode = env.render_mode, None  # nothing is printed before the first step
        env.take_over(next(islice(recorded.replay(), moves, None)), deal_streams(None, 1))
        env.render_mode = render_mode
        return env


def plain_name(name: str) -> str:
    """`name` without what could steer a terminal or reorder the text around it."""
    kept = (each for each in " ".join(name.split()) if each.isprintable() or each == "\u200d")
    return unicodedata.normalize("NFC", "".join(kept)).strip()


def _checked_players(players: Sequence[str] | None, seats: int) -> list[str]:
    if players is None:
        return [agent_name(seat) for seat in range(seats)]
    are_names = isinstance(players, list | tuple) and all(isinstance(each, str) for each in players)
    if not are_names or len(players) != seats:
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


def _replayed(file: _RecordFile) -> Timeline:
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


def _action_names(deal: _Deal, game: Game) -> list[Any]:
    """`king hearts` is one card, unless both words are actions of the game. `marry hearts` is one move."""
    own = {normal_spelling(name) for name in game.action_names}
    names: list[Any] = []
    for name in deal.actions:
        may_be_a_verb = names and names[-1] not in game.action_names
        if may_be_a_verb and name_meant(f"{names[-1]}:{name}", game.action_names):
            name = f"{names.pop()}:{name}"
        words = name.split() if isinstance(name, str) else []
        are_several = len(words) > 1 and normal_spelling(name) not in own
        names += words if are_several and own.issuperset(map(normal_spelling, words)) else [name]
    return names


def _begin_deal(timeline: Timeline, number: int, deal: _Deal, *, shuffled: bool) -> None:
    episode = timeline.episode
    if timeline.moments[-1].deal != number:
        state = f"deal {number - 1} is unfinished" if episode.legal else "the game is over"
        raise CardzooError(f"It can't begin, since {state} after move {len(episode.actions)}.")
    if deal.position is None:
        if not shuffled:
            raise CardzooError("It has no 'position', and the record has no 'shuffle' to deal it from.")
        return
    due = episode.player
    carried = {name: episode.states[name].copy() for name in timeline.engine.carried_over}
    timeline.set_position(deal.position)
    if number == 1:
        return
    if episode.player != due:
        raise CardzooError(f"Seat {due} is to begin it, but its position has seat {episode.player} on turn.")
    for name, value in carried.items():
        if not np.array_equal(episode.states[name], value):
            raise CardzooError(f"Its position changes the {name}, which is {value[0].tolist()} by now.")


def _legal_action(timeline: Timeline, deal: int, name: Any) -> int:
    episode, names = timeline.episode, timeline.game.action_names
    action = timeline.game.action_index(name)
    if not episode.legal or timeline.moments[-1].deal != deal:
        ended = "deal" if episode.legal else "game"
        raise CardzooError(f"{names[action]} comes after the end of the {ended}.")
    if not episode.legal >> action & 1:
        legal = " ".join(names[each] for each in members(episode.legal))
        raise CardzooError(f"{names[action]} is not legal for seat {episode.player}. Legal actions: {legal}.")
    return action


def _check_payoffs(episode: Episode, stated: list[float]) -> None:
    moves = len(episode.actions)
    if episode.legal:
        raise CardzooError(f"It has 'payoffs', but the game goes on after its last move, move {moves}.")
    paid = [payoff + 0 for payoff in episode.payoffs()]
    if len(stated) != len(paid) or not np.allclose(stated, paid, rtol=1e-5, atol=0):
        raise CardzooError(f"Its 'payoffs' are {brief(stated)}, but move {moves} ends the game with {paid}.")


def require_recordable(game: Game, options: GameOptions) -> None:
    """Judges by one episode of random play."""
    episode, rng = Episode.dealt(game, options, 0), random.Random(0)
    while episode.legal:
        if len(episode.actions) > MAX_MOVES:
            chosen = ", ".join(f"{key}={value}" for key, value in options.non_default_options().items())
            raise CardzooError(
                f"A record holds up to {MAX_MOVES:,} moves, and a game of {game.short_id} can take more"
                f"{chosen and f' with {chosen}'}. Choose shorter games, or don't record them."
            )
        episode.step(rng.choice(members(episode.legal)))
