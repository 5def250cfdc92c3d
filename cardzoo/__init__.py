"""Reinforcement-learning environments for card games with hidden information.

Importing this registers the games. Numba and torch load only when something needs them.
"""

import importlib.metadata
from typing import TYPE_CHECKING, Any

from cardzoo import games as _games  # noqa: F401
from cardzoo.envs.errors import CallOrderError, CardzooError, IllegalActionError

if TYPE_CHECKING:
    from cardzoo import experimental as experimental
    from cardzoo.baselines.loading import load_agent
    from cardzoo.baselines.sampling import sample_states
    from cardzoo.baselines.search.solve import NodeBudgetError, solve
    from cardzoo.envs.aec import make, sample_env
    from cardzoo.envs.batch import make_batch
    from cardzoo.envs.drivers import history_text
    from cardzoo.envs.openspiel import to_openspiel
    from cardzoo.envs.states import States
    from cardzoo.envs.text.records import Record
    from cardzoo.evaluation.evaluate import Evaluation, evaluate
    from cardzoo.evaluation.exploit import Exploit, exploit
    from cardzoo.evaluation.ladder import ladder
    from cardzoo.evaluation.ladder_results import Ladder
    from cardzoo.evaluation.review import Review, review
    from cardzoo.training.run import Run, train
    from cardzoo.training.sweep import sweep
    from cardzoo.training.sweep_results import Sweep

__version__ = importlib.metadata.version("cardzoo")
__all__ = [
    "CallOrderError",
    "CardzooError",
    "Evaluation",
    "Exploit",
    "IllegalActionError",
    "Ladder",
    "NodeBudgetError",
    "Record",
    "Review",
    "Run",
    "States",
    "Sweep",
    "evaluate",
    "exploit",
    "history_text",
    "ladder",
    "load_agent",
    "make",
    "make_batch",
    "review",
    "sample_env",
    "sample_states",
    "solve",
    "sweep",
    "to_openspiel",
    "train",
]

_HOMES = {
    "make": "envs.aec",
    "make_batch": "envs.batch",
    "sample_env": "envs.aec",
    "States": "envs.states",
    "sample_states": "baselines.sampling",
    "history_text": "envs.drivers",
    "Review": "evaluation.review",
    "review": "evaluation.review",
    "to_openspiel": "envs.openspiel",
    "load_agent": "baselines.loading",
    "Evaluation": "evaluation.evaluate",
    "evaluate": "evaluation.evaluate",
    "Run": "training.run",
    "train": "training.run",
    "Sweep": "training.sweep_results",
    "sweep": "training.sweep",
    "Record": "envs.text.records",
    "Ladder": "evaluation.ladder_results",
    "ladder": "evaluation.ladder",
    "Exploit": "evaluation.exploit",
    "exploit": "evaluation.exploit",
    "NodeBudgetError": "baselines.search.solve",
    "solve": "baselines.search.solve",
}


def __getattr__(name: str) -> Any:
    if name == "experimental":
        return importlib.import_module("cardzoo.experimental")
    if name not in _HOMES:
        raise AttributeError(f"module 'cardzoo' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"cardzoo.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "experimental"})
