"""What the lobby offers: the games with their options and rules, and the opponents."""

import random
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from cardzoo.baselines.loading import SHIPPED, load_agent
from cardzoo.envs.errors import CardzooError, unknown
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.narration import OptionWords
from cardzoo.table_agents import AgentPool, Player, default_adviser, short_name

Json = dict[str, Any]


class Opponent(NamedTuple):
    """An agent as a newcomer meets it."""

    label: str
    strength: str = ""
    manner: str = ""


_NETWORK = SHIPPED[-1]
_BUILT_IN = {
    "random": Opponent("Dabbler", "very weak", "Plays any legal move"),
    "rule": Opponent("Steady", "medium", "Plays by rules of thumb"),
    "search": Opponent("Thinker", "strong", "Guesses the hidden cards, and looks ahead"),
    "ppo": Opponent("Veteran", "strong", "Has learnt by playing itself"),
    _NETWORK: Opponent("Expert", "very strong", "Has learnt for far longer, and varies its play"),
    "search-v2:greedy=true": Opponent("Master", "strongest", "Tries the Expert's moves out first"),
}
_MOST_CHOICES = 8


class Opponents:
    """Our agents, and those named at start-up. A page knows them by their keys, and can load no other."""

    def __init__(self, games: Sequence[Game], extras: Sequence[str]) -> None:
        self.pool = AgentPool()
        self._agents = {name: name for name in _BUILT_IN}
        self._can_play = lru_cache(1024)(self._loads)
        for extra in extras:
            labelled = re.fullmatch(r"([\w -]+)=(.+)", extra)
            key, name = labelled.groups() if labelled else (short_name(extra), extra)
            if self._agents.setdefault(key, name) != name:
                raise CardzooError(f"Two agents are called {key!r}. Give one a label: --agent LABEL={name}.")
            _require_playable(name, games)

    def offer(self, game: Game, options: GameOptions) -> Json:
        """Those that can play with these options, the weakest of ours first, and the one to suggest."""
        keys = [key for key in self._agents if self._can_play(key, game, options.model_dump_json())]
        return {
            "agents": keys,
            "opponents": {key: _opponent(key)._asdict() for key in keys},
            "best": default_adviser(game, options),
        }

    def player(self, key: str, game: Game, options: GameOptions) -> Player:
        if key not in self._agents or not self._can_play(key, game, options.model_dump_json()):
            raise CardzooError(unknown("agent for these rules:", key, self.offer(game, options)["agents"]))
        return Player(_opponent(key).label, key, self._agents[key])

    def _loads(self, key: str, game: Game, options_json: str) -> bool:
        try:
            with self.pool.borrowed(self._agents[key], game, game.options.model_validate_json(options_json)):
                return True
        except CardzooError:
            return False


def _opponent(key: str) -> Opponent:
    return _BUILT_IN.get(key) or Opponent(key)


def _require_playable(name: str, games: Sequence[Game]) -> None:
    errors = []
    for game in games:
        try:
            load_agent(name, game, seed=0)
        except CardzooError as error:
            errors.append(str(error))
        else:
            return
    raise CardzooError(f"--agent {name} plays none of the games: {' '.join(dict.fromkeys(errors))}")


def describe(game: Game) -> Json:
    engine = game.load_engine()
    return {
        "id": game.id,
        "title": title(game),
        "summary": game.summary,
        "cards": random.Random(game.id).sample(engine.card_names, min(len(engine.card_names), 3)),  # its tile
        "options": _options(game),
        "first_game": dict(engine.narrator.first_game),
    }


def title(game: Game) -> str:
    return game.load_engine().narrator.title or game.name.replace("_", " ").capitalize()


def resolved(game: Game, chosen: Mapping[str, Any]) -> GameOptions:
    """A typed number that is refused is called by its label, which is all that the page has shown of it."""
    try:
        return game.parse_options(chosen, over=game.load_engine().narrator.long_game)
    except CardzooError:
        for each in _options(game):
            if each["range"] and each["name"] in chosen and _applies(game, each, chosen):
                low, high = each["range"]
                raise CardzooError(f'"{each["label"]}" takes a whole number from {low} to {high}.') from None
        raise


def unused_options(game: Game, chosen: Mapping[str, Any]) -> list[str]:
    """The typed numbers that mean nothing beside the other options, as a target does in a single deal."""
    return [each["name"] for each in _options(game) if each["range"] and not _applies(game, each, chosen)]


def still_fitting(game: Game, chosen: Mapping[str, Any], previous: Mapping[str, Any]) -> Json:
    """`chosen`, without the earlier choices that the latest change has made wrong.

    A typed value also goes when its default changes: a match's target means nothing in a race for points.
    """
    options = _options(game)
    picked = {each["name"] for each in options if each["choices"]}
    kept = {name: value for name, value in chosen.items() if name in picked and previous.get(name) != value}
    if not kept:
        return dict(chosen)
    for name in (each["name"] for each in options if each["name"] in chosen.keys() - kept.keys()):
        fits = _values(game, kept | {name: chosen[name]}) is not None
        is_new = previous.get(name) != chosen[name]
        same_default = _default(game, name, chosen) == _default(game, name, previous)
        if fits and (name in picked or is_new or same_default):
            kept[name] = chosen[name]
    return kept


def _applies(game: Game, option: Json, chosen: Mapping[str, Any]) -> bool:
    """Whether the other options go with any number for this one."""
    return any(_values(game, {**chosen, option["name"]: end}) is not None for end in option["range"])


def _values(game: Game, chosen: Mapping[str, Any]) -> Json | None:
    try:
        return game.parse_options(chosen, over=game.load_engine().narrator.long_game).model_dump()
    except CardzooError:
        return None


def _default(game: Game, name: str, chosen: Mapping[str, Any]) -> Any:
    return (_values(game, {key: value for key, value in chosen.items() if key != name}) or {}).get(name)


def _options(game: Game) -> list[Json]:
    """An option with no `choices` is typed in. If it is a whole number, it may have a `range`."""
    described, known = [], game.load_engine().narrator.option_words
    for name, schema in game.options.model_json_schema().get("properties", {}).items():
        plain = OptionWords(name.replace("_", " ").capitalize(), schema.get("description", ""))
        label, meaning, words = known.get(name, plain)
        ends = _range(schema)
        choices: list[Any] | None = [True, False] if schema.get("type") == "boolean" else schema.get("enum")
        if ends and schema.get("type") == "integer" and ends[1] - ends[0] < _MOST_CHOICES:
            choices, ends = list(range(ends[0], ends[1] + 1)), None
        labels = choices and [words.get(value) or _plain_label(value) for value in choices]
        shown = {"label": label, "meaning": meaning, "labels": labels}
        described.append({"name": name, "choices": choices, "range": ends} | shown)
    return described


def _range(schema: Json) -> tuple[int, int] | None:
    """Of a whole number with both bounds, which pydantic calls `ge` and `le` if it may be left out."""
    for each in schema.get("anyOf", [schema]):
        low, high = each.get("minimum", each.get("ge")), each.get("maximum", each.get("le"))
        if each.get("type") == "integer" and low is not None and high is not None:
            return low, high
    return None


def _plain_label(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
