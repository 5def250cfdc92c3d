"""Everything that training changes, in one place, and one round of changing it.

No random generator outlives an update: each is derived from the seed, the rank and the update's number.
So the state that is saved here is all that a run needs to go on exactly.
"""

import math
from collections.abc import Callable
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
from cardzoo.baselines.neural.networks import build_network
from cardzoo.baselines.neural.policy import Policy, network_tensors, policy_tensors
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import find_game
from cardzoo.envs.validation import derived_seed
from cardzoo.training.config import Config
from cardzoo.training.config_files import code_in
from cardzoo.training.distributed import Ranks
from cardzoo.training.optimizers import Soap
from cardzoo.training.ppo import InBfloat16, Magnet, update
from cardzoo.training.rollout import Collector, Opponents

Tensors = dict[str, torch.Tensor]
FIRST_WEIGHTS, DEALS, UPDATES, EVALUATION = range(4)
"""What a seed is derived for."""
OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": partial(torch.optim.Adam, eps=1e-5, fused=True),
    "soap": Soap,
}


class DivergedError(CardzooError):
    """The loss or a weight has become NaN or infinite."""


class Trainer:
    def __init__(self, config: Config, ranks: Ranks) -> None:
        """With random weights, until `start_from` or `restore`."""
        self.config, self.ranks = config, ranks
        self.game = find_game(config.game)
        self.updates = self.steps = self.episodes = 0
        self._last_batch = 0

        encoder = Encoder(self.game, config.network)
        first_weights = derived_seed(config.seed, FIRST_WEIGHTS)
        new_network = partial(build_network, self.game, encoder.layout, config.network, first_weights)
        self.network = new_network().to(ranks.device)
        self._learner = InBfloat16(self.network) if config.precision == "bfloat16" else self.network
        self.optimizer = OPTIMIZERS[config.ppo.optimizer](self.network.parameters())
        self.magnet = Magnet(new_network().to(ranks.device)) if config.ppo.magnet else None
        self.input_range = np.array([[1], [0]], np.float32).repeat(encoder.layout.size, axis=1)
        """As in `Policy`. Empty until the first rollout."""
        with self.seeded(first_weights):
            self.opponents = Opponents(config, self._info())
        self._begin_pool()
        deals = derived_seed(config.seed, DEALS, ranks.rank)
        self.collector = Collector(
            config, encoder, self._learner, self.opponents, ranks.device, deals, self.input_range
        )

    def start_from(self, name: str) -> None:
        """Begin with the weights of that policy."""
        policy = _first_policy(name, self.config)
        if policy.info.network == self.config.network:
            self._set_policy(policy.tensors())
        else:
            fresh = policy_tensors(self.network, self.input_range)
            self._set_policy(grown_tensors(policy, self.collector.encoder, fresh))
        self._begin_pool()
        if self.magnet is not None:
            self.magnet.network.load_state_dict(self.network.state_dict())

    def _begin_pool(self) -> None:
        if self.opponents.past is not None:
            self.opponents.pool.clear()
            self.opponents.pool.append(policy_tensors(self.network, self.opponents.past.input_range))

    def seeded(self, seed: int) -> AbstractContextManager[None]:
        """For users' networks and agents with dropout or noise. Our own need nothing."""
        named = [self.config.network.factory, self.config.opponents, self.config.eval.opponents]
        return seeded_users_code(seed, self.ranks.device) if code_in(named) else nullcontext()

    def advance(self) -> dict[str, float]:
        """Collect a batch and learn from it. Returns the metrics."""
        rng = np.random.default_rng(derived_seed(self.config.seed, UPDATES, self.ranks.rank, self.updates))
        progress = self.steps / self.config.total_steps
        exponent = 1 - (1 - self.config.ppo.payoff_exponent) * self.config.ppo.warm_up_left(progress)
        with self.seeded(int(rng.integers(2**63))):
            self.network.eval()
            steps, episodes = map(int, self.ranks.sum(self.collector.collect(rng, exponent)))
            self._share_input_range()
            self.network.train()
            metrics = update(
                self._learner,
                self.optimizer,
                self.collector.experience,
                self.config.ppo,
                progress=progress,
                rng=rng,
                ranks=self.ranks,
                magnet=self.magnet,
            )
        if self.magnet is not None:
            self.magnet.follow(self.network, self.config.ppo.magnet_rate)
        self._require_finite(metrics)
        self.collector.experience.keep_only_open()
        self.updates += 1
        self.steps += steps
        self.episodes += episodes
        self._last_batch = steps
        if self.opponents.past is not None and self.just_passed(self.config.pool.every):
            self.opponents.pool.append(policy_tensors(self.network, self.input_range))

        for name, totals in self.opponents.results().items():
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

    def policy(self) -> Policy:
        """A copy of the policy as it is now, on the CPU."""
        policy = Policy("policy", self.game, self._info(), seed=0)
        policy.set_tensors(policy_tensors(self.network, self.input_range))
        if self.config.network.read_options:
            policy.options = dict(self.config.options)
        return policy

    def _set_policy(self, tensors: Tensors) -> None:
        self.network.load_state_dict(network_tensors(tensors))
        self.input_range[:] = tensors["input_range"].numpy()

    def _info(self) -> PolicyInfo:
        options = self.config.resolved()["options"]
        return PolicyInfo(game=self.game.id, options=options, network=self.config.network, steps=self.steps)

    def _share_input_range(self) -> None:
        self.input_range[:] = -self.ranks.max(-self.input_range[0]), self.ranks.max(self.input_range[1])

    def _require_finite(self, metrics: dict[str, float]) -> None:
        broken = [name for name, value in metrics.items() if not math.isfinite(value)]
        if broken or not all(map(_is_finite, self.network.parameters())):
            raise DivergedError(
                f"Training diverged in update {self.updates + 1}: {', '.join(broken) or 'the weights'} "
                "became NaN or infinite. Try a lower ppo.learning_rate."
            )

    def snapshot(self) -> Tensors:
        """The whole state of the run. Every rank must call this, and the leader's result is complete."""
        own = (
            _under("games", self.collector.batch.games.snapshot())
            | _under("experience", self.collector.experience.snapshot())
            | {"learner_seats": self.opponents.learner_seats.copy()}
        )
        state: Tensors = {
            "counters": torch.tensor([self.updates, self.steps, self.episodes, self.ranks.count])
        }
        state |= _under("policy", policy_tensors(self.network, self.input_range))
        if self.magnet is not None:
            state |= _under("magnet", policy_tensors(self.magnet.network, self.input_range))
        for index, moments in self.optimizer.state_dict()["state"].items():
            state |= _under(
                f"adam/{index}", {name: each.to("cpu", copy=True) for name, each in moments.items()}
            )
        for index, tensors in enumerate(self.opponents.pool):
            state |= _under(f"pool/{index}", tensors)
        for rank, arrays in enumerate(self.ranks.gather(own)):
            state |= _under(f"rank/{rank}", {name: torch.from_numpy(each) for name, each in arrays.items()})
        return state

    def restore(self, state: Tensors) -> None:
        self.updates, self.steps, self.episodes, ranks = state["counters"].tolist()
        if ranks != self.ranks.count:
            raise CardzooError(f"The run had {ranks} rank(s), and can't be resumed with {self.ranks.count}.")
        self._set_policy(_part("policy", state))
        if self.magnet is not None:
            self.magnet.network.load_state_dict(network_tensors(_part("magnet", state)))
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": _numbered("adam", state)})
        self.opponents.pool.clear()
        self.opponents.pool.extend(_numbered("pool", state).values())

        own = {name: each.numpy() for name, each in _part(f"rank/{self.ranks.rank}", state).items()}
        self.collector.batch.games.restore(_part("games", own))
        self.collector.experience.restore(_part("experience", own))
        self.opponents.learner_seats[:] = own["learner_seats"]


def _first_policy(name: str, config: Config) -> Policy:
    policy = load_agent(name, config.game, seed=0, **config.options)
    if not isinstance(policy, Policy):
        raise CardzooError(f"start_from needs a trained policy, and {name} has no weights.")
    spelt = {key: "null" if value is None else value for key, value in policy.info.network}
    if needed := [f"network.{key}={spelt[key]}" for key in keys_in_the_way(policy, config.network)]:
        raise CardzooError(f"To start from {name}, the config needs its network: {', '.join(needed)}.")
    return policy


def _is_finite(weights: torch.Tensor) -> bool:
    # A sum is several times quicker, and settles it unless it overflows.
    return math.isfinite(weights.detach().sum()) or bool(weights.isfinite().all())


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
