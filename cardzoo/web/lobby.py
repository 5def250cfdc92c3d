"""The games, their options and their rules, as the lobby shows them."""

import random
from collections.abc import Mapping
from typing import Any

from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.text.narration import OptionWords, Topic

_MOST_CHOICES = 8
Json = dict[str, Any]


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
    return game.parse_options({**game.load_engine().narrator.long_game, **chosen})


def rulebook(game: Game, options: GameOptions) -> list[Topic]:
    """Of a game whose narrator has none, its summary and what its options mean."""
    narrator, values = game.load_engine().narrator, options.model_dump()
    topics = list(narrator.rulebook(options)) or [
        Topic("The game", f"{game.summary}."),
        *(Topic(f"{each['label']}: {values[each['name']]}", each["meaning"]) for each in _options(game)),
    ]
    return [*topics, Topic("Words", "\n".join(narrator.glossary.values()))] if narrator.glossary else topics


def still_fitting(game: Game, chosen: Mapping[str, Any], previous: Mapping[str, Any]) -> Json:
    """`chosen`, without the earlier choices that the latest change has made wrong.

    A typed value also goes when its default changes: a match's target means nothing in a race for points.
    """
    kept = {name: value for name, value in chosen.items() if previous.get(name) != value}
    options = _options(game)
    picked = {each["name"] for each in options if each["choices"]}
    if not kept.keys() & picked:
        return dict(chosen)
    for name in (each["name"] for each in options if each["name"] in chosen.keys() - kept.keys()):
        fits = _values(game, kept | {name: chosen[name]}) is not None
        if fits and (name in picked or _default(game, name, chosen) == _default(game, name, previous)):
            kept[name] = chosen[name]
    return kept


def _values(game: Game, chosen: Mapping[str, Any]) -> Json | None:
    try:
        return resolved(game, chosen).model_dump()
    except CardzooError:
        return None


def _default(game: Game, name: str, chosen: Mapping[str, Any]) -> Any:
    return (_values(game, {key: value for key, value in chosen.items() if key != name}) or {}).get(name)


def _options(game: Game) -> list[Json]:
    """An option with no `choices` is typed in."""
    described, known = [], game.load_engine().narrator.option_words
    for name, schema in game.options.model_json_schema().get("properties", {}).items():
        plain = OptionWords(name.replace("_", " ").capitalize(), schema.get("description", ""))
        label, meaning, words = known.get(name, plain)
        choices = _choices(schema)
        labels = choices and [words.get(value) or _plain_label(value) for value in choices]
        described.append(
            {"name": name, "label": label, "meaning": meaning, "choices": choices, "labels": labels}
        )
    return described


def _choices(schema: Json) -> list[Any] | None:
    if schema.get("type") == "boolean":
        return [True, False]
    low, high = schema.get("minimum"), schema.get("maximum")
    if (
        schema.get("type") == "integer"
        and low is not None
        and high is not None
        and high - low < _MOST_CHOICES
    ):
        return list(range(low, high + 1))
    return schema.get("enum")


def _plain_label(value: object) -> str:
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
