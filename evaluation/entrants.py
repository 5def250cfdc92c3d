"""Who is on a ladder, and which of them are seeds of one config."""

import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.baselines.agent import Agent, path_exists, with_settings
from cardzoo.baselines.custom import CustomAgent, one_line
from cardzoo.baselines.loading import AgentName, is_name
from cardzoo.baselines.neural.checkpoint import is_network, policy_file, read_info
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.evaluation.compare import group_names
from cardzoo.training.config import Config
from cardzoo.training.config_files import CONFIG_FILE, code_in, flattened, read_values

MAX_AGENTS = 200
_STEPS_ALIKE = 1.1
"""Seeds reach a checkpoint at nearly, not exactly, the same steps."""
_NO_PART_OF_A_RECIPE = ("seed", "device", "threads", "rank_timeout", "eval")
_NAMED = re.compile(r"([^=:/\\]+)=(.*)", re.DOTALL)


class Place(NamedTuple):
    """Where a checkpoint stands among the runs."""

    settings: dict[str, Any]
    """Those of its config that make the recipe, by dotted keys, and those that it plays with."""
    run: str
    name: str
    """What the run is called on the ladder."""
    seed: object
    steps: int

    @property
    def recipe(self) -> str:
        """The same for runs whose configs differ only in the seed, and that play with the same settings."""
        return repr(sorted(self.settings.items()))


class Entrant(NamedTuple):
    agent: Any
    """What `as_agent` takes."""
    name: str
    place: Place | None = None

    @property
    def runs_users_code(self) -> bool:
        if is_name(self.agent):
            return bool(code_in(list(AgentName.parse(self.agent))))
        is_built_in = isinstance(self.agent, Agent) and AgentName.parse(self.agent.name).built_in
        return isinstance(self.agent, CustomAgent) or not (is_built_in or is_network(self.agent))


def entrants_from(agents: Iterable[Any], *, checkpoints: bool) -> list[Entrant]:
    """With `checkpoints`, a run folder stands for each of its checkpoints and not just the last."""
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise CardzooError(f"A ladder takes a list of agents, not {brief(agents)}.")
    entrants: list[Entrant] = []
    for label, agent in agents.items() if isinstance(agents, Mapping) else map(_with_label, agents):
        if label is not None and not (isinstance(label, str) and label.strip() and label.isprintable()):
            raise CardzooError(f"An entrant's name is one line of text, not {brief(label)}.")
        name = AgentName.parse(agent) if isinstance(agent, str | os.PathLike) else None
        folder = name and name.checkpoint
        if name and folder and (folder / CONFIG_FILE).is_file():
            entrants += _from_run(folder, name.settings, label, checkpoints)
        else:
            own_name = agent.name if isinstance(agent, Agent) else type(agent).__name__
            entrants.append(Entrant(agent, label or (own_name if name is None else os.fspath(agent))))
        if len(entrants) > MAX_AGENTS:
            raise CardzooError(
                f"The number of agents on a ladder is {MAX_AGENTS} at most, and there are more."
            )
    whole_number("The number of agents on a ladder", len(entrants), 2, MAX_AGENTS)
    if checkpoints and not any(each.place for each in entrants):
        raise CardzooError("Checkpoints were asked for, but none of the agents is a run folder.")
    return _with_distinct_names(entrants)


def _with_distinct_names(entrants: list[Entrant]) -> list[Entrant]:
    """Those that share a name are numbered, with no number that would give them another's name."""
    times = Counter(one_line(each.name) for each in entrants)
    taken, named = {name for name in times if times[name] == 1}, []
    for entrant in entrants:
        name = one_line(entrant.name)
        if times[name] > 1:
            name = next(each for number in itertools.count(1) if (each := f"{name} #{number}") not in taken)
            taken.add(name)
        named.append(entrant._replace(name=name))
    return named


def _with_label(agent: Any) -> tuple[str | None, Any]:
    """`NAME=AGENT` taken apart, unless the `=` belongs to a path or a setting."""
    named = _NAMED.fullmatch(agent) if isinstance(agent, str) else None
    if named is None or path_exists(AgentName.parse(agent).base):
        return None, agent
    return named[1].strip(), named[2].strip()


def _from_run(folder: Path, settings: dict[str, Any], label: str | None, checkpoints: bool) -> list[Entrant]:
    # Only compared, never validated: that would load any code that it names. An older run lacks newer keys.
    config = read_values(folder / CONFIG_FILE)
    keys = flattened(Config.model_construct(game="").model_dump()) | flattened(config)
    recipe = {key: each for key, each in keys.items() if key.partition(".")[0] not in _NO_PART_OF_A_RECIPE}
    run = with_settings(str(folder), settings)

    files = sorted(folder.glob("checkpoints/step-*.safetensors")) if checkpoints else []
    entrants = []
    for file in files or [policy_file(folder)]:
        steps = read_info(file).steps
        at = f"@{steps}" if files else ""
        name = f"{label}{at}" if label else with_settings(f"{folder}{at}", settings)
        place = Place(recipe | settings, run, label or run, config.get("seed"), steps)
        entrants.append(Entrant(AgentName.of_path(file, settings), name, place))
    return entrants


def seed_groups(places: Sequence[Place | None]) -> list[list[int]]:
    """The indices of entrants that are different seeds of one config at one stage, two or more to a group."""
    runs = [(index, place) for index, place in enumerate(places) if place]
    stages: dict[str, list[dict[int, Place]]] = {place.recipe: [] for _, place in runs}
    for index, place in sorted(runs, key=lambda each: each[1].steps):
        stage = (stages[place.recipe] or [{}])[-1]
        if not stage or any(_is_later(place, each) for each in stage.values()):
            stages[place.recipe].append({index: place})
        elif all(each.seed != place.seed for each in stage.values()):
            stage[index] = place
    return [sorted(stage) for of_recipe in stages.values() for stage in of_recipe if len(stage) > 1]


def _is_later(place: Place, other: Place) -> bool:
    return place.steps > other.steps * (1 if place.run == other.run else _STEPS_ALIKE)


def recipe_names(places: Sequence[Place | None]) -> dict[str, str]:
    """By the settings in which the recipes differ."""
    recipes = {place.recipe: place.settings for place in places if place}
    return dict(zip(recipes, group_names(list(recipes.values())), strict=True))
