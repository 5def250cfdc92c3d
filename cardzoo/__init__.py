"""Reinforcement-learning environments for card games with hidden information.

Importing this registers the games. Numba and torch load only when something needs them.
"""

import importlib.metadata
from typing import TYPE_CHECKING, Any

from cardzoo import games as _games  # noqa: F401
from cardzoo.envs.base.errors import CallOrderError, CardzooError, IllegalActionError

if TYPE_CHECKING:
    from cardzoo import experimental as experimental
    from cardzoo.baselines.loading import load_agent
    from cardzoo.baselines.sampling import sample_states
    from cardzoo.baselines.solvers.exact import NodeBudgetError, solve
    from cardzoo.envs.adapters.aec import make
    from cardzoo.envs.adapters.batch import make_batch
    from cardzoo.envs.adapters.openspiel import to_openspiel
    from cardzoo.envs.adapters.sampled_env import sample_env
    from cardzoo.envs.play.history import history_text
    from cardzoo.envs.play.states import States
    from cardzoo.envs.records.record import Record
    from cardzoo.training.evaluation.head_to_head import Evaluation, evaluate
    from cardzoo.training.evaluation.ladder.results import Ladder
    from cardzoo.training.evaluation.ladder.round_robin import ladder
    from cardzoo.training.evaluation.review import Review, review
    from cardzoo.training.exploit.methods import exploit
    from cardzoo.training.exploit.result import Exploit
    from cardzoo.training.runs.run import Run, train
    from cardzoo.training.sweep.results import Sweep
    from cardzoo.training.sweep.run import sweep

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
    "make": "envs.adapters.aec",
    "make_batch": "envs.adapters.batch",
    "sample_env": "envs.adapters.sampled_env",
    "States": "envs.play.states",
    "sample_states": "baselines.sampling",
    "history_text": "envs.play.history",
    "Review": "training.evaluation.review",
    "review": "training.evaluation.review",
    "to_openspiel": "envs.adapters.openspiel",
    "load_agent": "baselines.loading",
    "Evaluation": "training.evaluation.head_to_head",
    "evaluate": "training.evaluation.head_to_head",
    "Run": "training.runs.run",
    "train": "training.runs.run",
    "Sweep": "training.sweep.results",
    "sweep": "training.sweep.run",
    "Record": "envs.records.record",
    "Ladder": "training.evaluation.ladder.results",
    "ladder": "training.evaluation.ladder.round_robin",
    "Exploit": "training.exploit.result",
    "exploit": "training.exploit.methods",
    "NodeBudgetError": "baselines.solvers.exact",
    "solve": "baselines.solvers.exact",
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
