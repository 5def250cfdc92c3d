"""Agents at one table with people, in the terminal or the browser."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import AgentName
from cardzoo.envs.cards import members
from cardzoo.envs.episode import Episode
from cardzoo.envs.text.narration import listed
from cardzoo.envs.text.scenes import Choice
from cardzoo.envs.user_code import PREFIX


class Opponent(NamedTuple):
    """An agent as a newcomer meets it."""

    label: str
    strength: str = ""
    manner: str = ""


STRENGTHS = ("very weak", "medium", "strong", "very strong", "strongest")
OPPONENTS = {
    "random": Opponent("Dabbler", "very weak", "Plays any legal move"),
    "rule": Opponent("Steady", "medium", "Plays by rules of thumb"),
    "search-v1": Opponent("Master", "strongest", "Tries its moves out first, and takes its time"),
    "search": Opponent("Thinker", "strong", "Guesses the hidden cards, and looks ahead"),
    "ppo": Opponent("Veteran", "strong", "Has learnt by playing itself"),
    "ppo-v1": Opponent("Expert", "very strong", "Has learnt for longer, and plays for the match"),
}
"""The built-in agents by name. The last that can play a game is its default opponent, and gives its hints.

`search-v1` stands early because it is slow.
"""


def choose_action(agent: Agent, episode: Episode) -> int:
    observation, mask = episode.observe(episode.player)
    histories = episode.history(episode.player)[np.newaxis] if agent.wants_history else None
    return int(agent.choose(observation[np.newaxis], mask[np.newaxis], histories)[0])


def hint_probabilities(agent: Agent, episode: Episode) -> dict[str, float]:
    """How likely `agent` is to take each legal action of the seat on turn, the likeliest first."""
    history = episode.history(episode.player) if agent.wants_history else None
    chances = np.nan_to_num(agent.probabilities(*episode.observe(episode.player), history)).clip(0, 1)
    likeliest_first = sorted(members(episode.legal), key=lambda action: -chances[action])
    return {episode.game.action_names[action]: float(chances[action]) for action in likeliest_first}


def told_hint(adviser: str, chances: Mapping[str, float], choices: Sequence[Choice]) -> str:
    """What `adviser` would do, and what its `hint_probabilities` mean."""
    labels = {each.action: each.label if each.is_card else f'"{each.label}"' for each in choices}
    top = max(chances.values())
    best = [labels[action] for action, chance in chances.items() if chance > top - 0.005]
    if len(best) == len(chances) > 1:
        advice = "has no favourite here"
    else:
        advice = f"would {'' if top > 0.995 else 'most likely '}choose {listed(best, 'or')}"
    return f"{adviser} {advice}. The percentages say how often it makes each move, not how often it wins."


def short_name(agent: str) -> str:
    """What to call an agent at the table: no folders, and of a `py:` name only the factory."""
    parsed = AgentName.parse(agent)
    if parsed.built_in:
        return agent
    if parsed.base.startswith(PREFIX):
        return parsed.base.rpartition(":")[2]
    path = PurePath(parsed.base)
    return (path.parent.name if path.name == "policy.safetensors" else path.stem) or "policy"


def distinct_names(names: Sequence[str], you: int | None = None) -> list[str]:
    """A name that several seats have gets a letter. Only the seat `you` may go by "you"."""
    distinct = []
    for seat, name in enumerate(names):
        if name.casefold() == "you" and seat != you:
            name = f"Player {seat + 1}"
        elif names.count(name) > 1:
            name = f"{name} {chr(ord('A') + names[:seat].count(name))}"
        distinct.append(name)
    return distinct
