"""Objects that are named by a string and imported when first needed."""

import importlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from cardzoo.envs.errors import CardzooError, brief, unknown
from cardzoo.envs.files import user_path
from cardzoo.envs.user_folders import import_file

PREFIX = "py:"
loaded: set[str] = set()
"""The users' files and modules that have been named so far."""


def resolve(target: Any) -> Any:
    """What `package.module:name` names. Anything but a string is returned as it is."""
    if not isinstance(target, str):
        return target
    module, _, name = target.partition(":")
    return getattr(importlib.import_module(module), name)


def load_user_object(reference: str) -> Any:
    """What a user's `py:package.module:name` or `py:file.py:name` names."""
    place, _, name = reference.removeprefix(PREFIX).rpartition(":")
    if not reference.startswith(PREFIX) or not place or not name.isidentifier():
        raise CardzooError(f"{reference!r} should read py:package.module:name or py:file.py:name.")
    loaded.add(place)
    try:
        module = _imported(place)
    except CardzooError:
        raise
    except SystemExit as error:  # which would end the program as if all had gone well
        frame = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"it called sys.exit({brief(error.code)}) at {frame.filename}:{frame.lineno}"
        raise CardzooError(f"Could not import {place}: {cause}.") from error
    except Exception as error:
        raise CardzooError(f"Could not import {place}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise CardzooError(f"In {place}: {unknown('name', name, public)}")
    return getattr(module, name)


class Home(NamedTuple):
    """A global variable, by which another process can find an object."""

    module: str
    file: Path | None
    name: str

    @property
    def reference(self) -> str:
        """What `load_user_object` takes."""
        return f"{PREFIX}{self.module}:{self.name}"


def home_of(value: object, likely_module: str) -> Home | None:
    """A global variable that holds `value`, if there is one."""
    for module in (likely_module, *reversed(list(sys.modules))):  # `__main__` comes last
        variables = dict(getattr(sys.modules.get(module), "__dict__", {}))
        for name, each in variables.items():
            if each is value:
                file = variables.get("__file__")
                return Home(module, Path(file).resolve() if file else None, name)
    return None


def _imported(place: str) -> ModuleType:
    if place.endswith(".py"):
        if not (path := user_path(place)).is_file():
            raise CardzooError(f"There is no file {path}.")
        return import_file(path)
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` does, but the `cardzoo` script does not
    return importlib.import_module(place)
