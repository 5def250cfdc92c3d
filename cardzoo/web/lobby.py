"""The games and their options, as the lobby shows them."""

import random
from typing import Any

from cardzoo.envs.core.game import Game

_MOST_CHOICES = 8


def describe(game: Game) -> dict[str, Any]:
    properties = game.options.model_json_schema().get("properties", {})
    deck = game.load_engine().card_names
    return {
        "id": game.id,
        "title": title(game),
        "summary": game.summary,
        "cards": random.Random(game.id).sample(deck, min(len(deck), 3)),  # for its tile
        "options": [_option(name, schema) for name, schema in properties.items()],
    }


def title(game: Game) -> str:
    return game.load_engine().narrator.title or game.name.replace("_", " ").capitalize()


def _option(name: str, schema: dict[str, Any]) -> dict[str, Any]:
    """An option with no `choices` is typed in."""
    choices = [True, False] if schema.get("type") == "boolean" else schema.get("enum")
    low, high = schema.get("minimum"), schema.get("maximum")
    if (
        schema.get("type") == "integer"
        and low is not None
        and high is not None
        and high - low < _MOST_CHOICES
    ):
        choices = list(range(low, high + 1))
    return {"name": name, "meaning": schema.get("description", ""), "choices": choices}
