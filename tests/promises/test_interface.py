"""The public names, signatures, commands and config keys. interface.txt only ever grows.

To append what has been added, as before a release:

    WRITE_INTERFACE=1 .venv/bin/pytest tests/promises/test_interface.py
"""

import dataclasses
import importlib
import inspect
import os
import re
from pathlib import Path

import gymnasium
import pytest
import typer.main
from setups import GAMES

import cardzoo
from cardzoo import experimental
from cardzoo.baselines.loading import NAMES
from cardzoo.cli import app
from cardzoo.envs.core.registry import all_games
from cardzoo.training.config.schema import Config, Variant
from cardzoo.web.roster import Roster
from cardzoo.web.routes import Routes

PINNED = Path(__file__).with_name("interface.txt")
INTERNAL = ("Ladder.places", "Record.of")
MEMBERS = {
    "AEC env": "reset step observe last agent_iter render close state state_space observation_space "
    "action_space action_names action_index observation_layout state_layout information_state text record",
    "batch env": "reset step observe state num_envs num_players num_features num_actions action_names "
    "observation_layout",
    "batch step": "observation action_mask player rewards done",
    "one-seat env": "reset step render action_masks record",
    "vector env": "reset step action_masks",
    "agent": "act probabilities reseed name mode",
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain))


def describe(name, value):
    return f"{name}{signature(value)}" if inspect.isroutine(value) else name


def names():
    for name in cardzoo.__all__:
        value = getattr(cardzoo, name)
        if not inspect.isclass(value):
            yield describe(f"cardzoo.{name}", value)
        elif issubclass(value, Exception):
            bases = [each for each in (cardzoo.CardzooError, ValueError) if issubclass(value, each)]
            yield f"cardzoo.{name} is a {bases[0].__name__ if value is not bases[0] else bases[1].__name__}"
        else:
            fields = (
                [each.name for each in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
            )
            for member in sorted({*fields, *vars(value)}):
                if not member.startswith("_") and f"{name}.{member}" not in INTERNAL:
                    yield describe(f"cardzoo.{name}.{member}", getattr(value, member, None))


def members():
    objects = {
        "AEC env": cardzoo.make("schnapsen"),
        "batch env": cardzoo.make_batch("schnapsen", 1),
        "batch step": cardzoo.make_batch("schnapsen", 1).reset(),
        "one-seat env": gymnasium.make("cardzoo/schnapsen-v0"),
        "vector env": gymnasium.make_vec("cardzoo/schnapsen-v0", 1),
        "agent": cardzoo.load_agent("random", "schnapsen"),
    }
    for kind, value in objects.items():
        for name in MEMBERS[kind].split():
            yield describe(f"{kind}: {name}", getattr(value, name))


def as_released(dtype):
    """Without the fields that have since been put into the padding, where old files hold zeros."""
    return dtype[[name for name in dtype.names if name != "without_bettler"]]


def games():
    for game in GAMES:
        module = importlib.import_module(f"cardzoo.envs.{game}_v0")
        yield from (f"{game}_v0.{name}" for name in vars(module) if name.endswith("env"))
        yield f"id {gymnasium.spec(f'cardzoo/{game}-v0').id}"
        for option, default in module.env().options.model_dump().items():
            yield f"{game}-v0 option {option}={default}"
        # A run's resume file holds these structs as bytes, so a change needs a migration.
        yield f"{game}-v0 saved state {as_released(module.env().game.load_engine().dtype).descr}"


def commands():
    for name, command in typer.main.get_command(app).commands.items():
        yield f"cardzoo {name}"
        for each in command.params:
            default = "" if each.default is None or each.required else f"={each.default}"
            yield f"cardzoo {name} {'/'.join(each.opts)}{default}"


def config_keys():
    defaults = Config(game="schnapsen").model_dump() | {"variants": Variant().model_dump()}
    for key in Config.all_keys():
        section, _, name = key.rpartition(".")
        value = defaults[section][name] if section else defaults[name]
        if not any(each.startswith(f"{key}.") for each in Config.all_keys()):
            yield f"config {key}" + ("" if key == "game" else f"={value}")


def routes():
    for route in Routes(all_games(), Roster(all_games(), []), 0).router.routes:
        yield from (f"route {method} {route.path}" for method in sorted(route.methods))


def arguments(line):
    """The name, the positional arguments and the keyword-only ones, if the line is a signature."""
    if not (match := re.fullmatch(r"([^(]+)\((.*)\)", line)):
        return None
    listed = match[2].split(", ") if match[2] else []
    star = listed.index("*") if "*" in listed else sum(not each.startswith("**") for each in listed)
    return match[1], listed[:star], set(listed[star:]) - {"*"}


def keeps(current, released):
    """Whether it is the same line, or the same signature with further optional arguments."""
    new, old = arguments(current), arguments(released)
    if not new or not old or new[0] != old[0]:
        return current == released
    added = [*new[1][len(old[1]) :], *(new[2] - old[2])]
    return new[1][: len(old[1])] == old[1] and new[2] >= old[2] and all("=" in each for each in added)


@pytest.mark.parametrize(
    ("current", "kept"),
    [
        ("f(a, b=1, c=2, *, d=3, e=4, **options)", True),
        ("f(a, c=2, b=1, *, d=3, **options)", False),
        ("f(a, b=2, *, d=3, **options)", False),
        ("f(a, b=1, *, d=3, e, **options)", False),
        ("f(a, b=1, *, d=3)", False),
    ],
)
def test_a_signature_may_only_gain_optional_arguments(current, kept):
    assert keeps(current, "f(a, b=1, *, d=3, **options)") == kept


def test_all_that_was_released_is_still_there():
    current = [
        *names(),
        *members(),
        *games(),
        *(f"agent {each}" for each in NAMES),
        *commands(),
        *config_keys(),
        *(f"cardzoo.experimental.{name}" for name in experimental.__all__ if hasattr(experimental, name)),
        *routes(),
    ]
    released = PINNED.read_text("utf-8").splitlines()
    assert [line for line in released if not any(keeps(each, line) for each in current)] == []
    if os.environ.get("WRITE_INTERFACE"):
        with PINNED.open("a", encoding="utf-8", newline="\n") as file:
            file.writelines(f"{line}\n" for line in current if line not in released)
