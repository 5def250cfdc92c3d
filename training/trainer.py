"""Everything that training changes, in one place, and one round of changing it.

No random generator outlives an update: each is derived from the seed, the rank and the update's number.
So the state that is saved here is all that a run needs to go on exactly.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch

from cardzoo.baselines.loading import load_agent
from cardzoo.baselines.neural.checkpoint import PolicyInfo
from cardzoo.baselines.neural.encoding import Encoder
from cardzoo.baselines.neural.growth import grown_tensors, keys_in_the_way
from cardzoo.baselines.neural.isolation import seeded_users_code
from cardzoo.baselines.neural.policy import Policy, network_tensors, policy_tensors
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import find_game
from cardzoo.envs.kernels.cpu import CPU
from cardzoo.envs.validation import derived_seed
from cardzoo.training.config import Config
from cardzoo.training.config_files import code_in
from cardzoo.training.distributed import Ranks
from cardzoo.training.gpu import Acceleration, acceleration_for
from cardzoo.training.model import Model
from cardzoo.training.opponents import EVERY_SEAT, Opponents
from cardzoo.training.ppo import Ppo
from cardzoo.training.rollout import Rollout, dealt_games

Tensors = dict[str, torch.Tensor]
FIRST_WEIGHTS, DEALS, UPDATES, EVALUATION = range(4)
"""What a seed is derived for."""
_UPDATES_PER_RANGE = 8
"""The range of the inputs soon settles, and looking at every batch would cost a CPU 4%."""


class DivergedError(CardzooError):
    """The loss or a weight has become NaN or infinite."""


class Trainer:
    def __init__(self, config: Config, ranks: Ranks, acceleration: Acceleration | None = None) -> None:
        """With random weights, until `start_from` or `restore`."""
        self.config, self.ranks = config, ranks
        self.game = find_game(config.game)
        self.options = self.game.parse_options(config.options)
        self.updates = self.steps = self.episodes = 0
        self._last_batch = 0
        # Once glibc has freed so large a block, it keeps smaller ones. Otherwise it would hand a step's
        # tensors back to the system and fault them in again, which costs a CPU up to a tenth of its time.
        np.empty(30 * 2**20, np.uint8)

        self.encoder = Encoder(self.game, config.network)
        self.input_range = np.array([[1], [0]], np.float32).repeat(self.encoder.layout.size, axis=1)
        """As in `Policy`. Empty until the first rollout."""
        first_weights = derived_seed(config.seed, FIRST_WEIGHTS)
        self.model = Model(config, self.game, self.encoder, first_weights, ranks.device)
        self.network = self.model.network
        with self.seeded(first_weights):
            self.opponents = Opponents(config, self.game, self._info())
            self._start()

        history = self.encoder.history is not None or self.opponents.want_history
        games = dealt_games(config, self.game, derived_seed(config.seed, DEALS, ranks.rank), history=history)
        acceleration = acceleration or acceleration_for(
            games, ranks.device, config.total_steps, whole_tables=self.model.wants_state
        )
        games = games.on(acceleration.device)
        self.rollout = Rollout(self.model, self.encoder, games, self.opponents, acceleration)
        self._new_ppo = partial(Ppo, self.model, self.rollout.experience, ranks, acceleration)
        self.ppo = self._new_ppo()

    def advance(self) -> dict[str, float]:
        """Collect a batch and learn from it. Returns the metrics."""
        rng = np.random.default_rng(derived_seed(self.config.seed, UPDATES, self.ranks.rank, self.updates))
        progress = self.steps / self.config.total_steps
        exponent = 1 - (1 - self.config.ppo.payoff_exponent) * self.config.ppo.warm_up_left(progress)
        with self.seeded(int(rng.integers(2**63))):
            self.model.eval()
            steps, episodes = map(int, self.ranks.sum(self.rollout.collect(rng, exponent)))
            if self.updates < _UPDATES_PER_RANGE or self.updates % _UPDATES_PER_RANGE == 0:
                self._widen_input_range()
            self.model.train()
            metrics = self.ppo.update(progress, int(rng.integers(2**63)))
            self.model.after_update()
        self._require_finite(metrics)
        self.rollout.experience.carry_over()
        self.updates += 1
        self.steps += steps
        self.episodes += episodes
        self._last_batch = steps
        if self.opponents.past is not None and self.just_passed(self.config.pool.every):
            self.opponents.pool.append(policy_tensors(self.network, self.input_range))

        for name, totals in self.rollout.results().items():
            payoff, games = self.ranks.sum(totals).tolist()
            if games:
                metrics[f"payoff/{name}"] = payoff / games
        return {"step": self.steps, "update": self.updates, "episodes": self.episodes} | metrics

    @property
    def finished(self) -> bool:
        return self.steps >= self.config.total_steps

    def just_passed(self, interval: int) -> bool:
        """Whether the last update passed a multiple of `interval` steps."""
        return self.steps // interval > (self.steps - self._last_batch) // interval

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """For users' networks, extensions and agents with dropout or noise. Our own need nothing."""
        config = self.config
        named = [config.network.factory, config.ppo.extension, config.opponents, config.eval.opponents]
        return seeded_users_code(seed, self.ranks.device) if code_in(named) else nullcontext()

    def policy(self) -> Policy:
        """A copy of the policy as it is now."""
        policy = Policy("policy", self.game, self._info(), seed=0)
        policy.set_tensors(policy_tensors(self.network, self.input_range))
        if self.config.network.read_options:
            policy.options = dict(self.config.options)
        return policy

    def start_from(self, name: str) -> None:
        """Begin with the weights of that policy."""
        policy = _first_policy(name, self.config)
        if policy.info.network == self.config.network:
            self._set_policy(policy.tensors())
        else:
            fresh = policy_tensors(self.network, self.input_range)
            self._set_policy(grown_tensors(policy, self.encoder, fresh))
        with self.seeded(derived_seed(self.config.seed, FIRST_WEIGHTS)):
            self._start()
        self.ppo = self._new_ppo()  # an extension may have made new weights

    def _start(self) -> None:
        self.model.start()
        if self.opponents.past is not None:
            self.opponents.pool.clear()
            self.opponents.pool.append(policy_tensors(self.network, self.opponents.past.input_range))

    def _set_policy(self, tensors: Tensors) -> None:
        self.network.load_state_dict(network_tensors(tensors))
        _load(torch.from_numpy(self.input_range), tensors["input_range"])

    def _info(self) -> PolicyInfo:
        options = self.config.resolved()["options"]
        return PolicyInfo(game=self.game.id, options=options, network=self.config.network, steps=self.steps)

    def _widen_input_range(self) -> None:
        experience = self.rollout.experience
        inputs = experience.columns["inputs"][experience.seats :].flatten(0, 1)
        low, high = (each.float().cpu().numpy() for each in (inputs.amin(dim=0), inputs.amax(dim=0)))
        self.input_range[0] = -self.ranks.max(-np.minimum(self.input_range[0], low))
        self.input_range[1] = self.ranks.max(np.maximum(self.input_range[1], high))

    def _require_finite(self, metrics: dict[str, float]) -> None:
        broken = [name for name, value in metrics.items() if not math.isfinite(value)]
        if broken or not _are_finite(list(self.ppo.optimizer.weights.values())):
            raise DivergedError(
                f"Training diverged in update {self.updates + 1}: {', '.join(broken) or 'the weights'} "
                "became NaN or infinite. Try a lower ppo.learning_rate."
            )

    def snapshot(self) -> Tensors:
        """The whole state of the run. Every rank must call this, and the leader's result is complete."""
        games = self.rollout.games
        own = (
            _under("games", games.on(CPU).snapshot())
            | _under("experience", self.rollout.experience.snapshot())
            | {"learner_seats": games.device.host(self.rollout.learner_seats).copy()}
        )
        state: Tensors = {
            "counters": torch.tensor([self.updates, self.steps, self.episodes, self.ranks.count])
        }
        state |= _under("policy", policy_tensors(self.network, self.input_range))
        for name, extension in self.model.extensions.items():
            state |= _under(name, _copied(extension.state_dict()))
        for index, moments in self.ppo.optimizer.states.items():
            state |= _under(f"adam/{index}", _copied(moments))
        for index, tensors in enumerate(self.opponents.pool):
            state |= _under(f"pool/{index}", tensors)
        for rank, arrays in enumerate(self.ranks.gather(own)):
            state |= _under(f"rank/{rank}", {name: torch.from_numpy(each) for name, each in arrays.items()})
        return state

    def restore(self, state: Tensors) -> None:
        """Kernels trust all of it, so what doesn't fit is a ValueError or a LookupError."""
        counters = state["counters"].tolist()
        if not all(type(each) is int and each >= 0 for each in counters):
            raise ValueError("its counters are not whole numbers from 0 up")
        self.updates, self.steps, self.episodes, ranks = counters
        if ranks != self.ranks.count:
            raise CardzooError(f"The run had {ranks} rank(s), and can't be resumed with {self.ranks.count}.")

        self._set_policy(_part("policy", state))
        for name, extension in self.model.extensions.items():
            extension.load_state_dict({key: state[f"{name}/{key}"] for key in extension.state_dict()})
        if saved := _numbered("adam", state):  # there may have been no step yet
            for index, moments in self.ppo.optimizer.states.items():
                for name, moment in moments.items():
                    _load(moment, saved[index][name])
        self.opponents.pool.clear()
        self.opponents.pool.extend(_numbered("pool", state).values())
        if self.opponents.past is not None:
            shapes = [_shapes(each) for each in self.opponents.pool]
            if not shapes or shapes != [_shapes(self.opponents.past.tensors())] * len(shapes):
                raise ValueError("its past policies are not of its network")

        own = {name: each.numpy() for name, each in _part(f"rank/{self.ranks.rank}", state).items()}
        games = self.rollout.games
        games.restore(_part("games", own))
        if not (
            games.legal.all() and np.isin(own["learner_seats"], range(EVERY_SEAT, games.options.seats)).all()
        ):
            raise ValueError("its games are over, or lack the learner's seat")
        if not np.array_equal(own["learner_seats"] == EVERY_SEAT, self.opponents.first_seats == EVERY_SEAT):
            raise ValueError("its games are not shared among these opponents")
        self.rollout.learner_seats[:] = games.device.array(own["learner_seats"])
        self.rollout.experience.restore(_part("experience", own))
        self.rollout.look()


def _first_policy(name: str, config: Config) -> Policy:
    policy = load_agent(name, config.game, seed=0, options=config.options)
    if not isinstance(policy, Policy):
        raise CardzooError(f"start_from needs a trained policy, and {name} has no weights.")
    spelt = {key: "null" if value is None else value for key, value in policy.info.network}
    if needed := [f"network.{key}={spelt[key]}" for key in keys_in_the_way(policy, config.network)]:
        raise CardzooError(f"To start from {name}, the config needs its network: {', '.join(needed)}.")
    return policy


@torch.no_grad()
def _are_finite(tensors: list[torch.Tensor]) -> bool:
    # A sum is several times quicker, and settles it unless it overflows.
    return math.isfinite(torch.stack([each.sum() for each in tensors]).sum()) or all(
        each.isfinite().all() for each in tensors
    )


def _under(folder: str, entries: dict[str, Any]) -> dict[str, Any]:
    return {f"{folder}/{name}": value for name, value in entries.items()}


def _part(folder: str, entries: dict[str, Any]) -> dict[str, Any]:
    return {
        name.removeprefix(f"{folder}/"): each
        for name, each in entries.items()
        if name.startswith(f"{folder}/")
    }


def _numbered(folder: str, entries: Tensors) -> dict[int, Tensors]:
    numbers = sorted({int(name.partition("/")[0]) for name in _part(folder, entries)})
    return {number: _part(f"{folder}/{number}", entries) for number in numbers}


def _load(target: torch.Tensor, saved: torch.Tensor) -> None:
    if saved.shape != target.shape:
        raise ValueError(f"it has a tensor of shape {list(saved.shape)} for one of {list(target.shape)}")
    target.copy_(saved)


def _copied(tensors: Tensors) -> Tensors:
    return {name: each.detach().to("cpu", copy=True).contiguous() for name, each in tensors.items()}


def _shapes(tensors: Tensors) -> dict[str, torch.Size]:
    return {name: each.shape for name, each in tensors.items()}
