"""Who plays against the learner, in which of the games."""

from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
import torch

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import UnknownAgentError, as_agent
from cardzoo.baselines.neural.checkpoint import PolicyInfo
from cardzoo.baselines.neural.encoding import choose_actions
from cardzoo.baselines.neural.policy import Policy
from cardzoo.baselines.simple import RandomAgent, RuleAgent, rule_follower
from cardzoo.envs.arrays import NONE, Flags, Floats, Indices, Streams
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import count, nth
from cardzoo.envs.kernels.cpu import NotForGpuError, each_row
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import next_uniform
from cardzoo.envs.states import BatchStep, StateBatch
from cardzoo.training.config import PAST, SELF, Config
from cardzoo.training.model import in_precision, is_capturable

EVERY_SEAT = -1
"""The learner's seat in self-play."""


def share_out(weights: list[float], games: int) -> list[int]:
    """`games` split by `weights`, with at least one for each."""
    spare = np.cumsum([0, *weights]) / sum(weights) * (games - len(weights))
    return [int(share) + 1 for share in np.diff(spare.round())]


class Opponents:
    """Each opponent has a block of the games. There the learner moves on one seat after each game."""

    def __init__(self, config: Config, game: Game, info: PolicyInfo) -> None:
        options, games = game.parse_options(config.options), config.ppo.num_envs
        self.first_seats = np.arange(games) % options.seats
        self.agents: dict[str, tuple[Agent, slice]] = {}
        self.pool: deque[dict[str, torch.Tensor]] = deque(maxlen=config.pool.size)
        self.past: Policy | None = None

        weights = {name: weight for name, weight in config.opponents.items() if weight > 0}
        start = 0
        for name, share in zip(weights, share_out(list(weights.values()), games), strict=True):
            block = slice(start, start := start + share)
            if name == SELF:
                self.first_seats[block] = EVERY_SEAT
            elif name == PAST:
                self.past = Policy(PAST, game, info, seed=0)
                self.past.options = dict(config.options)
                self.agents[name] = self.past, block
            else:
                try:
                    self.agents[name] = as_agent(name, game, config.options, config.seed), block
                except UnknownAgentError:
                    raise UnknownAgentError(name, (SELF, PAST)) from None
        self.want_history = any(agent.wants_history for agent, _ in self.agents.values())

    def begin_rollout(self, rng: np.random.Generator) -> None:
        for agent, _ in self.agents.values():
            agent.reseed(int(rng.integers(2**32)))
        if self.past is not None:
            self.past.set_tensors(self.pool[rng.integers(len(self.pool))])


class Seat:
    """An opponent at its block of the games. This one gets the rows at which it is on turn, on the CPU."""

    capturable = False

    def __init__(self, agent: Agent, block: slice, games: StateBatch) -> None:
        self.agent, self.block, self.games = agent, block, games

    def begin_rollout(self) -> None:
        """After the agent has been given any new weights."""

    def choose(self, seen: BatchStep, waiting: Flags, dice: Streams, actions: Indices) -> None:
        """Fill in its `actions` where it is `waiting`."""
        device = self.games.device
        rows = device.array(np.flatnonzero(device.host(waiting[self.block])) + self.block.start)
        if len(rows):
            observations, masks = (np.ascontiguousarray(device.host(each[rows])) for each in seen[:2])
            histories = device.host(self.games.history(rows)) if self.agent.wants_history else None
            actions[rows] = device.array(self.agent.choose(observations, masks, histories))


class _WholeBlock(Seat):
    """It chooses for all its games where they are, on turn or not, so that shapes are fixed."""

    capturable = True

    def choose(self, seen: BatchStep, waiting: Flags, dice: Streams, actions: Indices) -> None:
        self._choose_for_all(
            seen.observation[self.block], seen.action_mask[self.block], dice[self.block], actions[self.block]
        )
        torch.as_tensor(actions[self.block]).masked_fill_(~torch.as_tensor(waiting[self.block]), NONE)

    def _choose_for_all(self, observations: Any, masks: Any, dice: Streams, actions: Indices) -> None:
        raise NotImplementedError


class _RuleSeat(_WholeBlock):
    def __init__(self, agent: Agent, block: slice, games: StateBatch) -> None:
        super().__init__(agent, block, games)
        self._settings = games.device.array(games.game.load_engine().blank_states(games.options))
        none, seen = slice(0), games.empty_step()  # a launch for no rows shows whether it compiles
        self._choose_for_all(seen.observation[none], seen.action_mask[none], games.streams, games.all[none])

    def _choose_for_all(self, observations: Any, masks: Any, dice: Streams, actions: Indices) -> None:
        self.games.device.launch(
            rule_follower(self.games.game), len(masks), observations, masks, self._settings, actions
        )


class _RandomSeat(_WholeBlock):
    def _choose_for_all(self, observations: Any, masks: Any, dice: Streams, actions: Indices) -> None:
        self.games.device.launch(pick_at_random, len(masks), self.games.legal[self.block], dice, actions)


class _NetworkSeat(_WholeBlock):
    def __init__(self, policy: Policy, block: slice, games: StateBatch, config: Config) -> None:
        super().__init__(policy, block, games)
        self._policy, self._config, self._encoder = policy, config, policy.encoder.on(games.device)
        self._options = games.device.array(policy.setting().features)
        self._input_range = torch.as_tensor(games.device.array(policy.input_range.copy()))
        self._network = policy.copy_of_network().to(self._input_range.device)
        self.capturable = is_capturable(self._network) and self._encoder.capturable

    def begin_rollout(self) -> None:
        if self._policy.name == PAST:
            self._network.load_state_dict(self._policy.network.state_dict())
            self._input_range.copy_(torch.from_numpy(self._policy.input_range))

    def _choose_for_all(self, observations: Any, masks: Any, dice: Streams, actions: Indices) -> None:
        device, rows = self.games.device, len(masks)
        histories = self.games.history(self.games.all[self.block]) if self._policy.wants_history else None
        encoded = self._encoder.encode(observations, masks, histories, self._options)
        inputs = torch.as_tensor(encoded.inputs).clamp_(*self._input_range)
        events = [] if encoded.events is None else [torch.as_tensor(encoded.events).long()]
        with in_precision(self._config, inputs.device):
            logits = device.array(self._network(inputs, *events)[0].float())
        uniform = None if self._policy.greedy else device.empty((rows,), np.float64)
        if uniform is not None:
            device.launch(_roll, rows, dice, uniform)
        device.launch(choose_actions, rows, logits, encoded.masks, encoded.meanings, uniform, actions)


def seat_for(agent: Agent, block: slice, games: StateBatch, config: Config, *, whole_block: bool) -> Seat:
    """With `whole_block`, networks, `rule` and `random` play where the games are."""
    if whole_block and type(agent) is Policy:
        return _NetworkSeat(agent, block, games, config)
    if whole_block and type(agent) is RandomAgent:
        return _RandomSeat(agent, block, games)
    if whole_block and type(agent) is RuleAgent:
        with suppress(NotForGpuError):  # a user's strategy
            return _RuleSeat(agent, block, games)
    return Seat(agent, block, games)


@kernel
def _roll(dice: Streams, uniform: Floats) -> None:
    for row in each_row(0, len(dice)):
        uniform[row] = next_uniform(dice, row)


@kernel
def pick_at_random(legal: Indices, dice: Streams, actions: Indices) -> None:
    for row in each_row(0, len(legal)):
        actions[row] = nth(legal[row], int(next_uniform(dice, row) * count(legal[row])))
