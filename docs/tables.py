"""A MkDocs hook that builds the manual's longest tables from the code, so that each is written once.

A page asks for one with a line such as `<!-- table: observation schnapsen -->`.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import get_args

from pydantic.fields import FieldInfo

from cardzoo.envs.game import find_game
from cardzoo.envs.options import Position
from cardzoo.envs.settings import Settings
from cardzoo.training.config import Config


def on_page_markdown(markdown: str, **_: object) -> str:
    return re.sub(r"<!-- table: (\w+) ?(\w*) -->", _asked_for, markdown)


def _asked_for(request: re.Match[str]) -> str:
    kind, game = request.groups()
    tables = {"config": config_table, "observation": observation_table, "position": position_table}
    return tables[kind](game) if game else tables[kind]()


def config_table() -> str:
    rows = ((f"`{key}`", _default(field), field.description) for key, field in _leaves(Config))
    return _table(("Key", "Default", "Meaning"), rows)


def observation_table(name: str) -> str:
    game = find_game(name)
    rows = []
    for group in game.state.groups:
        note = "" if group in game.observation.groups else "only in `state()`: "
        rows.append((f"`{group.name}`", group.size, note + group.meaning))
    return _table(("Group", "Size", "Meaning"), rows)


def position_table(name: str) -> str:
    home = find_game(name).load_engine().set_position.__module__
    (keys,) = (each for each in Position.__subclasses__() if each.__module__ == home)
    return _table(("Key", "Meaning"), ((f"`{key}`", field.description) for key, field in _leaves(keys)))


def _leaves(settings: type[Settings], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in settings.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, Settings):
            yield from _leaves(field.annotation, f"{prefix}{name}.")
        elif field.description:
            yield prefix + name, field
            for entry in get_args(field.annotation):
                if isinstance(entry, type) and issubclass(entry, Settings):
                    yield from _leaves(entry, f"{prefix}{name}.")
        else:
            raise ValueError(f"{settings.__name__}.{name} needs a docstring for the manual.")


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return "`{}`".format(json.dumps(field.get_default(call_default_factory=True)).replace('"', ""))


def _table(headings: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(' '.join(str(cell).split()) for cell in line)} |" for line in lines)
