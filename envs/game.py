"""A game's name, options, actions and features, and the registry of games. These need no Numba."""

import contextlib
import copyreg
import keyword
import re
from collections import Counter, namedtuple
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cardzoo.envs.arrays import IndexArray
from cardzoo.envs.cards import actions_meant, normal_spelling
from cardzoo.envs.errors import CardzooError, brief, unknown, whole_number
from cardzoo.envs.options import AnyOptions, GameOptions, KeywordOptions, as_mapping, check_options_class
from cardzoo.envs.user_code import PREFIX, Home, home_of, load_user_object, resolve
from cardzoo.envs.user_folders import as_the_caller_means

if TYPE_CHECKING:
    from cardzoo.envs.engine import Engine

MAX_MEMBERS = 63
"""Of a bit set, which is a signed 64-bit integer."""


def require_distinct(kind: str, names: Iterable[str]) -> None:
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise CardzooError(f"Repeated {kind}: {', '.join(repeated)}.")


def require_names(kind: str, names: Any, most: int) -> None:
    if not isinstance(names, tuple | list) or not all(isinstance(name, str) and name for name in names):
        raise CardzooError(f"{kind}_names must be a tuple of strings, not {brief(names)}.")
    if not 1 <= len(names) <= most:
        raise CardzooError(f"A game has 1 to {most} {kind}s, which fit a bit set, not {len(names)}.")
    require_distinct(f"{kind} name, in any spelling", map(normal_spelling, names))


@dataclass(frozen=True)
class Group:
    """Features that belong together.

    With `by_suit`, the group is four equal blocks, one a suit, and relabelling suits moves the blocks.
    """

    name: str
    size: int
    meaning: str
    by_suit: bool = False

    def __post_init__(self) -> None:
        name = self.name
        if not isinstance(name, str) or not name.isidentifier() or keyword.iskeyword(name) or name[0] == "_":
            raise CardzooError(f"A group's name must suit a public Python attribute, unlike {brief(name)}.")
        whole_number(f"The size of the group {name!r}", self.size, 1)
        if self.by_suit and self.size % 4:
            raise CardzooError(f"The group {name!r} is by_suit, but {self.size} is not four equal blocks.")


class Layout:
    """Groups laid end to end. Kernels find a group's first index as `layout.starts.<name>`."""

    def __init__(self, *groups: Group) -> None:
        if not all(isinstance(group, Group) for group in groups):
            raise CardzooError(f"A Layout takes each Group as an argument, not {brief(groups)}.")
        require_distinct("group name", (group.name for group in groups))
        self.groups = groups
        self.slices: dict[str, slice] = {}
        self.size = 0
        for group in groups:
            self.slices[group.name] = slice(self.size, self.size + group.size)
            self.size += group.size
        starts = namedtuple("starts", self.slices)  # type: ignore[misc]
        self.starts: Any = starts(*(span.start for span in self.slices.values()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Layout, self.groups  # pickle can't find the class of `starts`


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
    """A game's name, options, actions and features, and the way to its rules."""

    name: str
    version: int = 0
    summary: str
    options: type[GameOptions]
    action_names: tuple[str, ...]
    observation: Layout
    state: Layout
    """The layout of the whole table, hidden cards included."""
    engine: "Engine | str"
    """The compiled rules, or `module:name` to import them when first needed."""
    actions_by_suit: tuple[tuple[str, ...], ...] = ()
    """If suits are interchangeable: for each of the four, the actions that name it, in matching order.

    Mark the groups of four equal blocks `by_suit=True` too, and networks use the symmetry.
    """

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not re.fullmatch(r"[a-z][a-z0-9_]*(?<!_v\d)", self.name):
            raise CardzooError(
                f"A game's name is lower-case letters, digits and _, with no version: not {brief(self.name)}."
            )
        whole_number("A game's version", self.version, 0)
        for field, layout in (("observation", self.observation), ("state", self.state)):
            if not isinstance(layout, Layout) or not layout.size:
                raise CardzooError(f"A game's {field} is a Layout of one group or more, not {brief(layout)}.")
        check_options_class(self.options)
        require_names("action", self.action_names, MAX_MEMBERS)
        if self.actions_by_suit:
            self._check_suits()
        object.__setattr__(self, "engine", as_the_caller_means(self.engine))

    def _check_suits(self) -> None:
        sizes = [len(names) for names in self.actions_by_suit]
        if len(sizes) != 4 or len(set(sizes)) != 1:
            raise CardzooError(f"actions_by_suit needs four rows of one length, not lengths {sizes}.")
        named = [name for names in self.actions_by_suit for name in names]
        require_distinct("action in actions_by_suit", named)
        for name in named:
            if name not in self.action_names:
                raise CardzooError(unknown("action in actions_by_suit:", name, self.action_names))
        if not any(group.by_suit for group in self.observation.groups):
            raise CardzooError("actions_by_suit makes suits interchangeable, but no group is by_suit.")

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    @property
    def short_id(self) -> str:
        """A bare name means v0."""
        return self.id if self.version else self.name

    def load_engine(self) -> "Engine":
        return self._engine

    @cached_property
    def _engine(self) -> "Engine":
        engine: Engine = resolve(self.engine)
        return engine

    def parse_options(self, options: AnyOptions, *, over: Mapping[str, Any] | None = None) -> GameOptions:
        """Options that are parsed already come back as they are. Others are laid `over` those given there."""
        if isinstance(options, self.options):
            return options
        fields = self.options.model_fields
        call = options if isinstance(options, KeywordOptions) else KeywordOptions()
        if both := [name for name in call.swallowed if name in fields]:
            raise CardzooError(
                f"{both[0]!r} is both an option of {self.name} and an argument of cardzoo's. Give the "
                f"game's as options={{{both[0]!r}: ...}}. If you mean cardzoo's, add options={{}}."
            )
        given = {**(over or {}), **as_mapping(options)}
        for key in given:
            if key not in fields:
                raise CardzooError(unknown(f"{self.name} option", key, [*fields, *call.own_keywords]))
        return self.options.parse(given, f"{self.name} option")

    def action_index(self, name: str) -> int:
        """The index of an action, in any spelling that people use for cards and moves."""
        match actions_meant(name, self.action_names):
            case []:
                raise CardzooError(unknown("action", name, self.action_names))
            case [action]:
                return self.action_names.index(action)
            case several:
                raise CardzooError(f"{brief(name)} could mean {' or '.join(several)}.")

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self


def suit_features(layout: Layout) -> tuple[IndexArray, IndexArray]:
    """The indices [4, K] of each suit's features, and those [R] of the rest."""
    indices = np.arange(layout.size, dtype=np.uint32)
    blocks = [indices[layout.slices[group.name]].reshape(4, -1) for group in layout.groups if group.by_suit]
    by_suit = np.concatenate([np.empty((4, 0), np.uint32), *blocks], axis=1)
    return by_suit, np.setdiff1d(indices, by_suit)


def suit_actions(game: Game) -> tuple[IndexArray, IndexArray]:
    """The indices [4, M] of each suit's actions, and those of the rest."""
    rows = [[game.action_names.index(name) for name in names] for names in game.actions_by_suit]
    by_suit = np.array(rows or [[]] * 4, np.uint32)
    return by_suit, np.setdiff1d(np.arange(len(game.action_names), dtype=np.uint32), by_suit)


_games: dict[str, Game] = {}
_homes: dict[str, Home | None] = {}
_originals: dict[Game, Game] = {}
"""A file that is imported under a second name makes its game again. The first stands in for that one."""


def add_game(game: Game) -> None:
    if not isinstance(game, Game):
        raise CardzooError(f"Expected a Game, not {brief(game)}.")
    known = _games.get(game.id)
    if known is game or game in _originals:
        return
    home, known_home = home_of(game, game.options.__module__), _homes.get(game.id)
    if known is None or (home and home == known_home):  # or its module, or a notebook's cell, ran again
        _games[game.id], _homes[game.id] = game, home
    elif home and known_home and home.file and (home.file, home.name) == (known_home.file, known_home.name):
        _originals[game] = known
    else:
        raise CardzooError(
            f"Another game is already registered as {game.id}. Change the name or the version."
        )


def all_games() -> list[Game]:
    return list(_games.values())


def find_game(name: str | Game) -> Game:
    """The game called `schnapsen`, `schnapsen-v0` or `cardzoo/schnapsen-v0`. A bare name means v0.

    `py:file.py:GAME` and `py:module:GAME` run a user's code: for a checkpoint's game, use `game_by_id`.
    """
    if isinstance(name, Game):
        return _originals.get(name, name)
    text = name.strip() if isinstance(name, str) else brief(name)
    if text.startswith(PREFIX):
        return _load(text)
    spelling = _plain(text).removeprefix("cardzoo/")
    for game in _games.values():
        if _plain(game.id) in (spelling, f"{spelling}_v0"):
            return game
    hint = f" A game of your own is {PREFIX}file.py:GAME." if ".py" in spelling else ""
    raise CardzooError(unknown("game", name, [game.short_id for game in _games.values()]) + hint)


def game_by_id(game_id: str) -> Game:
    """The registered game that a file names. This never imports anything."""
    if game_id not in _games:
        if versions := [game.id for game in _games.values() if game.name == game_id.rpartition("-v")[0]]:
            raise CardzooError(
                f"The file is for {brief(game_id)}, an env version that this cardzoo does not have. "
                f"It has {', '.join(versions)}."
            )
        raise CardzooError(
            f"The game {brief(game_id)} is not registered, and a saved file may not name code to run. "
            f"If it is your own game, name its code with --game {PREFIX}file.py:GAME, or game= in Python."
        )
    return _games[game_id]


def _pickled(game: Game) -> tuple[Any, ...]:
    """A game is pickled as the way to find it again."""
    if _games.get(game.id) is find_game(game):
        home = _homes[game.id]
        return _unpickle, (game.id, home and home.reference)
    if home := home_of(game, game.options.__module__):
        return load_user_object, (home.reference,)
    raise CardzooError(f"To pickle {game.id}, register it or keep it in a global variable of a module.")


copyreg.pickle(Game, _pickled)


def _unpickle(game_id: str, reference: str | None) -> Game:
    # Load it even if it is registered: the rest of the pickle may need that module's classes.
    with contextlib.suppress(CardzooError) if game_id in _games else contextlib.nullcontext():
        if reference is not None:
            _load(reference)
    return game_by_id(game_id)


def _load(reference: str) -> Game:
    game = load_user_object(reference)
    if not isinstance(game, Game):
        raise CardzooError(f"{reference} should be a Game, not {brief(game)}.")
    add_game(game)
    return find_game(game)


def _plain(name: str) -> str:
    return name.lower().replace("-", "_").replace(" ", "_")
