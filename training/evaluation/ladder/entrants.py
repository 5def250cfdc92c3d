"""Who is on a ladder, and which of them are seeds of one config."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.baselines.loading import AgentName
from cardzoo.baselines.neural.checkpoint import policy_file, read_info
from cardzoo.envs.base.errors import CardzooError
from cardzoo.training.config.loading import CONFIG_FILE, read_values

_NO_PART_OF_A_RECIPE = ("seed", "device", "threads", "rank_timeout", "eval")


class Place(NamedTuple):
    """Where a checkpoint stands among the runs."""

    recipe: str
    """The same for runs whose configs differ only in the seed, and that play with the same settings."""
    run: str
    seed: object
    stage: int
    """Its number among the run's checkpoints. Seeds reach a stage at nearly, not exactly, the same steps."""
    steps: int


class Entrant(NamedTuple):
    agent: Any
    """What `as_agent` takes."""
    label: str | None = None
    """In place of the agent's own name."""
    place: Place | None = None


def entrants_from(agents: Sequence[Any], *, checkpoints: bool) -> list[Entrant]:
    """With `checkpoints`, a run folder stands for each of its checkpoints and not just the last."""
    entrants: list[Entrant] = []
    for agent in agents:
        name = AgentName.parse(agent) if isinstance(agent, str | os.PathLike) else None
        folder = name and name.checkpoint
        if name and folder and (folder / CONFIG_FILE).is_file():
            entrants += _from_run(folder, name.settings, checkpoints)
        else:
            entrants.append(Entrant(agent, None if name is None else os.fspath(agent)))
    if checkpoints and not any(each.place for each in entrants):
        raise CardzooError("Checkpoints were asked for, but none of the agents is a run folder.")
    return entrants


def _from_run(folder: Path, settings: dict[str, Any], checkpoints: bool) -> list[Entrant]:
    suffix = ":" * bool(settings) + ",".join(f"{key}={value}" for key, value in settings.items())
    # Only compared, never validated: that would load any code that it names.
    config = read_values(folder / CONFIG_FILE)
    recipe = repr([each for each in config.items() if each[0] not in _NO_PART_OF_A_RECIPE]) + suffix

    files = sorted(folder.glob("checkpoints/step-*.safetensors")) if checkpoints else []
    entrants = []
    for stage, file in enumerate(files or [policy_file(folder)]):
        steps = read_info(file).steps
        stage = stage if files else steps // _checkpoint_interval(config)  # one seed may have stopped early
        label = f"{folder}@{steps}{suffix}" if files else f"{folder}{suffix}"
        place = Place(recipe, f"{folder}{suffix}", config.get("seed"), stage, steps)
        entrants.append(Entrant(AgentName.of_path(file, settings), label, place))
    return entrants


def _checkpoint_interval(config: dict[str, Any]) -> int:
    every = config.get("checkpoint_every")
    return every if isinstance(every, int) and every > 0 else 1


def seed_groups(places: Sequence[Place | None]) -> list[list[int]]:
    """The indices of entrants that are different seeds of one config at one stage, two or more to a group."""
    groups: dict[tuple[str, int], dict[str, int]] = {}
    for index, place in enumerate(places):
        if place is not None:
            groups.setdefault((place.recipe, place.stage), {}).setdefault(repr(place.seed), index)
    return [list(by_seed.values()) for by_seed in groups.values() if len(by_seed) > 1]
