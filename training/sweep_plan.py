"""The runs that a sweep consists of, and all that can be refused before one of them trains."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.envs.errors import CardzooError, brief, errors_prefixed, whole_number
from cardzoo.envs.files import user_path
from cardzoo.envs.game import find_game
from cardzoo.evaluation.compare import folder_names, group_names, safe_folder, spelt
from cardzoo.training.config import Config
from cardzoo.training.config_files import ConfigSource, Overrides, config_path, load_config, values_by_key

MAX_RUNS = 10_000
Vary = Mapping[str, Iterable[Any]] | Iterable[str]


class PlannedGroup(NamedTuple):
    name: str
    settings: dict[str, Any]
    """The varied keys, with their values as the config has read them."""
    runs: dict[Path, Config]
    """By folder, one for each seed."""


class Plan(NamedTuple):
    path: Path
    groups: list[PlannedGroup]


def plan_sweep(
    source: ConfigSource, vary: Vary, seeds: int, out: str | os.PathLike[str] | None, overrides: Overrides
) -> Plan:
    seeds, fixed = whole_number("seeds", seeds, 1, MAX_RUNS), values_by_key(overrides, "overrides")
    varied = _lists_of_values(vary, fixed)
    whole_number("The number of runs", seeds * math.prod(map(len, varied.values())), 1, MAX_RUNS)

    configs, settings = [], []
    for values in itertools.product(*varied.values()):
        combination = dict(zip(varied, values, strict=True))
        with naming_combination(combination):
            configs.append(load_config(source, fixed | combination))
        settings.append({key: _value_at(key, configs[-1].resolved()) for key in varied})
    _require_comparable(configs, settings)

    path = _default_out(source, configs[0], varied) if out is None else user_path(out, "out")
    names = group_names(settings) if len(settings) > 1 else [_assignments(settings[0]) or "all runs"]
    folders = [path / each for each in folder_names([_sorted_assignments(each) for each in settings])]
    runs = [_runs_in(folder, config, seeds) for folder, config in zip(folders, configs, strict=True)]
    return Plan(path, list(map(PlannedGroup, names, settings, runs)))


def naming_combination(settings: Mapping[str, Any]) -> AbstractContextManager[None]:
    return errors_prefixed(f"With {_assignments(settings)}") if settings else nullcontext()


def _assignments(settings: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={spelt(value)}" for key, value in settings.items())


def _lists_of_values(vary: Vary, fixed: Mapping[str, Any]) -> dict[str, list[Any]]:
    given = values_by_key(vary, "vary")
    varied = {key: list(each) if isinstance(each, range) else each for key, each in given.items()}
    for key, values in varied.items():
        if key == "seed":
            raise CardzooError(
                "A sweep varies the seed itself: give --seeds N, and seed=S for the first one."
            )
        if key in fixed:
            raise CardzooError(f"{key!r} is both set and varied.")
        if not isinstance(values, list) or not values:
            raise CardzooError(f"To vary {key}, list its values, as in '{key}=[A,B]', not {brief(values)}.")
    return varied


def _value_at(key: str, values: Any) -> Any:
    for part in key.split(".", 1 if key.startswith("opponents.") else -1):
        values = values.get(part) if isinstance(values, dict) else None
    return values


def _require_comparable(configs: list[Config], settings: list[dict[str, Any]]) -> None:
    if not configs[0].eval.opponents:
        raise CardzooError("A sweep compares its runs against eval.opponents, and there are none.")
    if len({(*each.eval.opponents, each.eval.final_deals) for each in configs}) > 1:
        raise CardzooError(
            "eval.opponents and eval.final_deals can't be varied: all runs are measured alike."
        )
    for name, times in Counter(map(_assignments, settings)).items():
        if times > 1:
            raise CardzooError(f"The sweep has {name} twice. List each value once.")


def _default_out(source: ConfigSource, config: Config, keys: Iterable[str]) -> Path:
    name = config_path(source).stem if isinstance(source, str | os.PathLike) else find_game(config.game).name
    varied = sorted(key.rpartition(".")[2] for key in keys)
    return Path("runs", safe_folder("-".join([name, "sweep", *varied])))


def _sorted_assignments(settings: Mapping[str, Any]) -> str:
    return ",".join(f"{key}={spelt(settings[key])}" for key in sorted(settings)) or "all"


def _runs_in(folder: Path, config: Config, seeds: int) -> dict[Path, Config]:
    """The threads are fixed, since a run's result depends on them, and must not on the number of jobs."""
    return {
        folder / f"seed-{seed}": config.model_copy(update={"seed": seed, "threads": config.threads or 1})
        for seed in range(config.seed, config.seed + seeds)
    }
