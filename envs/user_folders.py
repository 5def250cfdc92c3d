"""Keeping users' folders apart, so that `one/bot.py` and `two/bot.py` can each `import strategy`.

Each folder is a package below this module. Its name spells the folder's path, so any process can import it,
and pickles work. In its modules, `import` looks among their neighbours, unless the name is a library's.
"""

import builtins
import importlib
import inspect
import re
import site
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

__path__: list[str] = []
_PREFIX = f"{__name__}."
_LIBRARY_FOLDERS = [*site.getsitepackages(), site.getusersitepackages()]


def import_file(path: Path) -> ModuleType:
    path = path.resolve()
    return importlib.import_module(f"{_PREFIX}{_escaped(str(path.parent))}.{_escaped(path.name)}")


def is_from_a_users_folder(module: str) -> bool:
    return module.startswith(_PREFIX)


def as_the_caller_means(target: Any) -> Any:
    """A `module:name` that is to be imported later, pinned to the folder whose code is running now."""
    folder = _calling_folder() if isinstance(target, str) else None
    if folder and folder.holds(re.split("[.:]", target)[0]):
        return f"{folder.package}.{target}"
    return target


def _escaped(text: str) -> str:
    """As an identifier, which torch's compilers need a module's name to be."""
    return re.sub("[^a-zA-Z0-9]", lambda sign: f"_{ord(sign[0]):x}_", text)


def _unescaped(name: str) -> str:
    return re.sub("_([0-9a-f]+)_", lambda code: chr(int(code[1], 16)), name)


class _Folder:
    def __init__(self, name: str) -> None:
        self.package, self.path = _PREFIX + name, Path(_unescaped(name))
        self.places = [str(self.path)]
        """The package's `__path__`: the folder, and those within it that its code has added to `sys.path`."""
        self._known_places = {*sys.path, *self.places}

    def holds(self, name: str) -> bool:
        """Whether the top-level module `name` is to come from here."""
        if name in sys.stdlib_module_names or name == "cardzoo":
            return False
        for place in [each for each in sys.path if each not in self._known_places]:
            self._known_places.add(place)
            if (resolved := Path(place).resolve()).is_relative_to(self.path):
                self.places.append(str(resolved))
        spec = PathFinder.find_spec(name, self.places)
        if spec is None or PathFinder.find_spec(name, _LIBRARY_FOLDERS):
            return False
        if spec.origin is None:  # a plain folder, which yields to a real module anywhere
            return getattr(PathFinder.find_spec(name), "origin", None) is None
        imported = sys.modules.get(name)  # what the user's own script has imported stays shared with it
        file = getattr(imported, "__file__", None) if type(imported) is ModuleType else None
        return file is None or Path(file).resolve() != Path(spec.origin).resolve()

    def run_import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """The `__import__` of this folder's modules. C code, such as pickle's, passes a list."""
        top = name.partition(".")[0]
        if level or fromlist == [] or not self.holds(top):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.package}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.package}.{top}"]


_folders: dict[str, _Folder] = {}


def _folder_of(module: str) -> _Folder:
    name = module.removeprefix(_PREFIX).partition(".")[0]
    return _folders.get(name) or _folders.setdefault(name, _Folder(name))


def _calling_folder() -> _Folder | None:
    frame = inspect.currentframe() if _folders else None
    while frame and not is_from_a_users_folder(str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    return _folder_of(frame.f_globals["__name__"]) if frame else None


class _SourceLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": _folder_of(self.name).run_import}
        super().exec_module(module)


class _StandIn(Loader):
    """For a neighbour that is imported by name, by `importlib` or pickle, and so must be in `sys.modules`."""

    def __init__(self, first: _Folder) -> None:
        self._first = first

    def exec_module(self, module: ModuleType) -> None:
        def callers_own() -> ModuleType:
            folder = _calling_folder() or self._first
            if not folder.holds(module.__name__.partition(".")[0]):
                raise AttributeError(f"There is no module {module.__name__} in {folder.path}.")
            return importlib.import_module(f"{folder.package}.{module.__name__}")

        class Neighbour(ModuleType):
            def __getattribute__(self, name: str) -> Any:
                return getattr(callers_own(), name)

            def __setattr__(self, name: str, value: Any) -> None:
                setattr(callers_own(), name, value)

        callers_own()
        sys.modules[module.__name__] = Neighbour(module.__name__)


class _Finder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if not is_from_a_users_folder(name):
            caller = _calling_folder()
            if caller and caller.holds(name.partition(".")[0]):
                return ModuleSpec(name, _StandIn(caller))
            return None
        folder, last = _folder_of(name), name.rpartition(".")[2]
        if name == folder.package:
            package = ModuleSpec(name, None)
            package.submodule_search_locations = folder.places
            return package
        if last.endswith(_escaped(".py")):
            spec = spec_from_file_location(name, folder.path / _unescaped(last))
        else:
            spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceLoader(name, spec.loader.path)
        return spec


sys.meta_path.insert(0, _Finder)
