"""Playing games to collect the learner's decisions."""

import numpy as np
import torch
from torch import nn

from cardzoo.baselines.neural.encoding import Encoded, Encoder, sample_actions, widen_range
from cardzoo.baselines.neural.hidden_cards import prediction_shape, true_places
from cardzoo.baselines.neural.networks import network_arguments
from cardzoo.envs.adapters.batch import make_batch
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.core.history import Histories
from cardzoo.envs.play.drivers import Indices, Masks
from cardzoo.envs.play.history import history_shape
from cardzoo.training.config.schema import Config
from cardzoo.training.ppo.experience import Experience
from cardzoo.training.ppo.opponents import Opponents
from cardzoo.training.ppo.variants import share_among_variants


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
