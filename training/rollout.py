"""Playing games to collect the learner's decisions.

Turns don't alternate, so the row after a decision is seldom its successor. A decision stays *open* until its
seat decides again or the game ends. Open ones wait for the next batch: none is dropped or cut short.
"""

from collections import deque
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import UnknownAgentError, as_agent
from cardzoo.baselines.neural.checkpoint import PolicyInfo
from cardzoo.baselines.neural.encoding import Encoded, Encoder, option_features, sample_actions, widen_range
from cardzoo.baselines.neural.hidden_cards import prediction_shape, true_places
from cardzoo.baselines.neural.networks import network_arguments
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.batch import BatchStep, make_batch
from cardzoo.envs.drivers import Flags, Indices, Masks, Rewards, history_shape
from cardzoo.envs.game import find_game
from cardzoo.envs.history import Histories
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.structs import NONE, Features
from cardzoo.envs.states import StateBatch
from cardzoo.training.config import PAST, SELF, Config

OPEN, FINAL = -1, -2
"""In place of a successor's row."""


class Experience:
    """Rows are in order of time. Only the first `size` are in use."""

    def __init__(
        self,
        capacity: int,
        envs: int,
        seats: int,
        inputs: int,
        actions: int,
        *,
        events: int = 0,
        cards: int = 0,
    ) -> None:
        self.size = 0
        self.inputs = np.zeros((capacity, inputs), np.float32)
        self.masks = np.zeros((capacity, actions), np.int8)
        self.actions = np.zeros(capacity, np.int64)
        self.log_probs = np.zeros(capacity, np.float32)
        self.values = np.zeros(capacity, np.float32)
        self.successors = np.zeros(capacity, np.int64)
        self.rewards = np.zeros(capacity, np.float32)
        """The payoff after a FINAL decision."""
        self.events = np.zeros((capacity, events, 3), np.int8) if events else None
        """The histories, for a network that reads them as a sequence."""
        self.places = np.zeros((capacity, cards), np.int8) if cards else None
        """Where the unseen cards were, for a network that predicts it."""
        self.latest = np.full((envs, seats), NONE, np.int64)
        """The row of each seat's open decision."""

    def add(self, envs: Indices, players: Indices) -> slice:
        """Rows for decisions at `envs`, by the seats `players[envs]`, for the caller to fill."""
        rows = slice(self.size, self.size + len(envs))
        if rows.stop > len(self.actions):
            raise OverflowError(f"No room for {rows.stop} decisions.")
        _chain(self.latest, self.successors, envs, players, self.size)
        self.size, self.rewards[rows] = rows.stop, 0
        return rows

    def settle(self, done: Flags, rewards: Rewards) -> None:
        """Where a game has ended, pay each seat's last decision, whoever made the last move."""
        _settle(self.latest, self.successors, self.rewards, done, rewards)

    def closed_rows(self) -> Indices:
        return np.flatnonzero(self.successors[: self.size] != OPEN)

    def advantages(self, gae_lambda: float) -> Features:
        """GAE without discount for each row, and 0 for open ones."""
        advantages = np.zeros(self.size, np.float32)
        _advantages(self.successors, self.rewards, self.values, gae_lambda, advantages)
        return advantages

    def keep_only_open(self) -> None:
        waiting = self.latest != NONE
        rows = self.latest[waiting]
        self.size = len(rows)
        first = rows.min(initial=self.size)
        for column in self._columns().values():
            # `take` copies twice if it must check indices, or if its source overlaps `out`: it seldom
            # does from `first` on.
            column[first:].take(rows - first, axis=0, out=column[: self.size], mode="clip")
        self.latest[waiting] = np.arange(self.size)

    def _columns(self) -> dict[str, NDArray[Any]]:
        names = ("inputs", "masks", "actions", "log_probs", "values", "successors", "rewards")
        columns = {name: getattr(self, name) for name in (*names, "events", "places")}
        return {name: column for name, column in columns.items() if column is not None}

    def snapshot(self) -> dict[str, NDArray[Any]]:
        rows = {name: column[: self.size].copy() for name, column in self._columns().items()}
        return rows | {"latest": self.latest.copy()}

    def restore(self, snapshot: dict[str, NDArray[Any]]) -> None:
        self.size = len(snapshot["actions"])
        self.latest[:] = snapshot["latest"]
        for name, column in self._columns().items():
            column[: self.size] = snapshot[name]


@kernel
def _chain(latest: Indices, successors: Indices, envs: Indices, players: Indices, first_row: int) -> None:
    for offset, env in enumerate(envs):
        row, seat = first_row + offset, players[env]
        if latest[env, seat] != NONE:
            successors[latest[env, seat]] = row
        latest[env, seat] = row
        successors[row] = OPEN


@kernel
def _settle(latest: Indices, successors: Indices, paid: Features, done: Flags, rewards: Rewards) -> None:
    for env in range(len(done)):
        if done[env]:
            for seat in range(latest.shape[1]):
                row = latest[env, seat]
                if row != NONE:  # a seat may never have moved
                    successors[row], paid[row] = FINAL, rewards[env, seat]
                    latest[env, seat] = NONE


@kernel
def _advantages(
    successors: Indices, rewards: Features, values: Features, gae_lambda: float, advantages: Features
) -> None:
    for row in range(len(advantages) - 1, -1, -1):
        successor = successors[row]
        if successor == FINAL:
            advantages[row] = rewards[row] - values[row]
        elif successor != OPEN:
            advantages[row] = values[successor] - values[row] + gae_lambda * advantages[successor]


EVERY_SEAT = -1


def share_out(weights: list[float], count: int) -> list[int]:
    """`count` split by `weights`, with at least one for each."""
    spare = np.cumsum([0, *weights]) / sum(weights) * (count - len(weights))
    return [int(share) + 1 for share in np.diff(spare.round())]


def _fixed_opponent(name: str, config: Config) -> Agent:
    try:
        return as_agent(name, find_game(config.game), config.options, config.seed)
    except UnknownAgentError:
        raise UnknownAgentError(name, (SELF, PAST)) from None


class Opponents:
    """Each opponent has a block of the games. There the learner moves on one seat after each game."""

    def __init__(self, config: Config, info: PolicyInfo) -> None:
        game = find_game(config.game)
        self._seats = game.parse_options(config.options).seats
        self._all = np.arange(config.ppo.num_envs)
        self.learner_seats = self._all % self._seats
        self.pool: deque[dict[str, torch.Tensor]] = deque(maxlen=config.pool.size)
        self._blocks: list[tuple[Agent, slice]] = []
        self.past: Policy | None = None

        weights = {name: weight for name, weight in config.opponents.items() if weight > 0}
        start = 0
        for name, share in zip(weights, share_out(list(weights.values()), len(self._all)), strict=True):
            block = slice(start, start := start + share)
            if name == SELF:
                self.learner_seats[block] = EVERY_SEAT
            elif name == PAST:
                self.past = Policy(PAST, game, info, seed=0)
                self.past.options = dict(config.options)
                self._blocks.append((self.past, block))
            else:
                self._blocks.append((_fixed_opponent(name, config), block))
        self._names = [name for name in weights if name != SELF]
        self.want_history = any(agent.wants_history for agent, _ in self._blocks)
        self._totals = np.zeros((len(self._blocks), 2))

    def begin_rollout(self, rng: np.random.Generator) -> None:
        self._totals[:] = 0
        for agent, _ in self._blocks:
            agent.reseed(int(rng.integers(2**32)))
        if self.past is not None:
            self.past.set_tensors(self.pool[rng.integers(len(self.pool))])

    def act(self, games: StateBatch, step: BatchStep, actions: Indices) -> Indices:
        """Fill in the opponents' `actions`, and return the envs at which the learner is on turn."""
        if not self._blocks:
            return self._all
        learners_turn = (self.learner_seats == step.player) | (self.learner_seats == EVERY_SEAT)
        for agent, block in self._blocks:
            envs = self._all[block][~learners_turn[block]]
            if len(envs):
                histories = games.history(envs) if agent.wants_history else None
                actions[envs] = agent.choose(step.observation[envs], step.action_mask[envs], histories)
        return np.flatnonzero(learners_turn)

    def note_results(self, step: BatchStep) -> None:
        for totals, (_, block) in zip(self._totals, self._blocks, strict=True):
            ended = self._all[block][step.done[block]]
            totals += step.rewards[ended, self.learner_seats[ended]].sum(), len(ended)
            self.learner_seats[ended] = (self.learner_seats[ended] + 1) % self._seats

    def results(self) -> dict[str, NDArray[Any]]:
        """For each opponent but `self`: the learner's total payoff in this rollout, and in how many games."""
        return dict(zip(self._names, self._totals, strict=True))


def share_among_variants(config: Config, games: StateBatch) -> tuple[Features, Features]:
    """Give each of the `games` its options, before they are dealt.

    Returns each game's option features [N, K], and the factor [N, 1] for its rewards.
    """
    option_sets, weights = zip(*config.option_shares(), strict=True)
    variants = np.arange(len(weights)).repeat(share_out(list(weights), len(games.all)))
    for variant, options in enumerate(option_sets):
        games.states[variants == variant] = games.game.load_engine().blank_states(options)

    reads_options = config.network.read_options
    units = [each.typical_swing() if reads_options else each.typical_payoff() for each in option_sets]
    features = np.stack([option_features(each) for each in option_sets])
    return features[variants], (1 / np.array(units)).astype(np.float32)[variants, np.newaxis]


class Inference:
    """The network on NumPy arrays. A GPU's inputs and outputs go through pinned memory."""

    def __init__(
        self, network: nn.Module, device: torch.device, rows: int, inputs: int, actions: int
    ) -> None:
        self._network, self._device = network, device
        if device.type == "cuda":
            self._staged = torch.empty(rows, inputs, dtype=torch.float32, pin_memory=True)
            self._outputs = torch.empty(rows, actions + 1, dtype=torch.float32, pin_memory=True)

    @torch.no_grad()
    def __call__(self, inputs: Features, events: Histories | None) -> tuple[Features, Features]:
        """Logits [N, A] and values [N], which the next call may overwrite."""
        arguments = network_arguments(inputs, events)
        if self._device.type == "cpu":
            logits, values, *_ = self._network(*arguments)
            return logits.numpy(), values.numpy()
        arguments[0] = self._staged[: len(inputs)].copy_(arguments[0])
        logits, values, *_ = self._network(*(each.to(self._device, non_blocking=True) for each in arguments))
        outputs = self._outputs[: len(inputs)].copy_(torch.cat([logits, values.unsqueeze(1)], dim=1)).numpy()
        return outputs[:, :-1], outputs[:, -1]


class Collector:
    def __init__(
        self,
        config: Config,
        encoder: Encoder,
        network: nn.Module,
        opponents: Opponents,
        device: torch.device,
        seed: int,
        input_range: Features,
    ) -> None:
        """`input_range` is widened in place to take in every input that the network gets."""
        envs, self._batch_size = config.ppo.num_envs, config.ppo.batch_size
        history = encoder.history is not None or opponents.want_history
        self.batch = make_batch(config.game, envs, seed=seed, copy=False, history=history, **config.options)
        self._option_features, self._reward_scale = share_among_variants(config, self.batch.games)
        self.batch.reset()
        seats, inputs, actions = self.batch.num_players, encoder.layout.size, self.batch.num_actions
        # Beyond a batch: the decisions left open, and the rest of the step that fills it.
        capacity = self._batch_size + envs * (seats + 1)
        events = history_shape(self.batch.game)[0] if encoder.history == "sequence" else 0
        cards = prediction_shape(self.batch.game)[1] if config.network.predict_cards else 0
        self.experience = Experience(capacity, envs, seats, inputs, actions, events=events, cards=cards)
        self.encoder, self._opponents, self._input_range = encoder, opponents, input_range
        self._infer = Inference(network, device, envs, inputs, actions)
        self._meanings = np.empty((envs, actions), np.int8)

    def collect(self, rng: np.random.Generator, payoff_exponent: float = 1.0) -> tuple[int, int]:
        """Add a batch of decisions to the experience. Returns how many, and how many games ended."""
        self._opponents.begin_rollout(rng)
        step, actions = self.batch.observe(), np.empty(self.batch.num_envs, np.int64)
        carried, episodes = self.experience.size, 0
        while self.experience.size - carried < self._batch_size:
            envs = self._opponents.act(self.batch.games, step, actions)
            if len(envs):
                own = slice(None) if len(envs) == len(actions) else envs  # a slice copies nothing
                rows = self.experience.add(envs, step.player)
                actions[own] = self._decide(envs, step.observation[own], step.action_mask[own], rows, rng)
            step = self.batch.step(actions)
            rewards = step.rewards * self._reward_scale
            if payoff_exponent != 1:
                rewards = np.sign(rewards) * np.abs(rewards) ** payoff_exponent
            self.experience.settle(step.done, rewards)
            self._opponents.note_results(step)
            episodes += int(np.count_nonzero(step.done))
        return self.experience.size - carried, episodes

    def _decide(
        self, envs: Indices, observations: Features, masks: Masks, rows: slice, rng: np.random.Generator
    ) -> Indices:
        store, games, count = self.experience, self.batch.games, len(masks)
        out = Encoded(store.inputs[rows], store.masks[rows], self._meanings[:count])
        histories = games.history(envs) if self.encoder.history else None
        encoded = self.encoder.encode(observations, masks, out, histories, self._option_features[envs])
        if store.events is not None and encoded.events is not None:
            store.events[rows] = encoded.events
        if store.places is not None and encoded.cards is not None:
            store.places[rows] = np.take_along_axis(true_places(games, envs, observations), encoded.cards, 1)
        widen_range(self._input_range, encoded.inputs)
        logits, store.values[rows] = self._infer(encoded.inputs, encoded.events)
        sample_actions(logits, encoded.masks, rng.random(count), store.actions[rows], store.log_probs[rows])
        return encoded.meanings[np.arange(count), store.actions[rows]].astype(np.int64)
