"""Reinforcement-learning environments for card games with hidden information.

Importing this registers the games. Numba and torch load only when something needs them.
"""

import importlib
from typing import TYPE_CHECKING, Any

from cardzoo import games as _games  # noqa: F401
from cardzoo.envs.errors import CallOrderError, CardzooError, IllegalActionError

if TYPE_CHECKING:
    from cardzoo import experimental as experimental
    from cardzoo.baselines.loading import load_agent
    from cardzoo.baselines.solvers.exact import NodeBudgetError, solve
    from cardzoo.envs.aec import make
    from cardzoo.envs.batch import make_batch
    from cardzoo.envs.game_record import Record
    from cardzoo.envs.worlds import sample_env
    from cardzoo.training.evaluation import Evaluation, evaluate
    from cardzoo.training.exploitation import Exploit, exploit
    from cardzoo.training.ladder.results import Ladder
    from cardzoo.training.ladder.round_robin import ladder
    from cardzoo.training.run import Run, train

__version__ = "0.1.0"
__all__ = [
    "CallOrderError",
    "CardzooError",
    "Evaluation",
    "Exploit",
    "IllegalActionError",
    "Ladder",
    "NodeBudgetError",
    "Record",
    "Run",
    "evaluate",
    "exploit",
    "ladder",
    "load_agent",
    "make",
    "make_batch",
    "sample_env",
    "solve",
    "train",
]

_HOMES = {
    "make": "envs.aec",
    "make_batch": "envs.batch",
    "sample_env": "envs.worlds",
    "load_agent": "baselines.loading",
    "Evaluation": "training.evaluation",
    "evaluate": "training.evaluation",
    "Run": "training.run",
    "train": "training.run",
    "Record": "envs.game_record",
    "Ladder": "training.ladder.results",
    "ladder": "training.ladder.round_robin",
    "Exploit": "training.exploitation",
    "exploit": "training.exploitation",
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
