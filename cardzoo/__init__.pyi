# The public names. lazy-loader reads this file, and imports each when it is first used.
from . import experimental as experimental
from .baselines.loading import load_agent as load_agent
from .baselines.sampling import sample_states as sample_states
from .baselines.search.solve import NodeBudgetError as NodeBudgetError
from .baselines.search.solve import solve as solve
from .baselines.text_agent import TextAgent as TextAgent
from .batch import make_batch as make_batch
from .envs.aec import make as make
from .envs.aec import sample_env as sample_env
from .envs.drivers import history_text as history_text
from .envs.errors import CallOrderError as CallOrderError
from .envs.errors import CardzooError as CardzooError
from .envs.errors import IllegalActionError as IllegalActionError
from .envs.openspiel import to_openspiel as to_openspiel
from .envs.states import States as States
from .envs.text.prompts import GameText as GameText
from .envs.text.prompts import to_text as to_text
from .envs.text.records import Record as Record
from .evaluation.evaluate import Evaluation as Evaluation
from .evaluation.evaluate import evaluate as evaluate
from .evaluation.exploit import Exploit as Exploit
from .evaluation.exploit import exploit as exploit
from .evaluation.ladder import ladder as ladder
from .evaluation.ladder_results import Ladder as Ladder
from .evaluation.rate import Rating as Rating
from .evaluation.rate import rate as rate
from .evaluation.review import Review as Review
from .evaluation.review import review as review
from .training.run import Run as Run
from .training.run import train as train
from .training.sweep import sweep as sweep
from .training.sweep_results import Sweep as Sweep

__version__: str
from .training.extension import Extension as Extension
from .training.extension import Minibatch as Minibatch
from .training.extension import Setup as Setup
