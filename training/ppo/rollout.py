"""Playing games to collect the learner's decisions."""

import numpy as np
import torch
from torch import nn

from cardzoo.baselines.neural.encoding import Encoded, Encoder, sample_actions, widen_range
from cardzoo.envs.adapters.batch import make_batch
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.play.drivers import Indices, Masks
from cardzoo.training.config.schema import Config
from cardzoo.training.ppo.experience import Experience
from cardzoo.training.ppo.opponents import Opponents


class Inference:
    """The network on NumPy arrays. A GPU gets one transfer each way, through pinned memory."""

    def __init__(
        self, network: nn.Module, device: torch.device, rows: int, inputs: int, actions: int
    ) -> None:
        self._network, self._device = network, device
        if device.type == "cuda":
            self._staged = torch.empty(rows, inputs, dtype=torch.float32, pin_memory=True)
            self._outputs = torch.empty(rows, actions + 1, dtype=torch.float32, pin_memory=True)

    @torch.no_grad()
    def __call__(self, inputs: Features) -> tuple[Features, Features]:
        """Logits [N, A] and values [N], which the next call may overwrite."""
        if self._device.type == "cpu":
            logits, values = self._network(torch.from_numpy(inputs))
            return logits.numpy(), values.numpy()
        staged = self._staged[: len(inputs)].copy_(torch.from_numpy(inputs))
        logits, values = self._network(staged.to(self._device, non_blocking=True))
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
        self.batch = make_batch(config.game, envs, seed=seed, copy=False, **config.options)
        self.batch.reset()
        seats, inputs, actions = self.batch.num_players, encoder.layout.size, self.batch.num_actions
        # Beyond a batch: the decisions left open, and the rest of the step that fills it.
        self.experience = Experience(self._batch_size + envs * (seats + 1), envs, seats, inputs, actions)
        self._encoder, self._opponents, self._input_range = encoder, opponents, input_range
        self._infer = Inference(network, device, envs, inputs, actions)
        self._meanings = np.empty((envs, actions), np.int8)
        self._reward_scale = np.float32(1 / self.batch.options.typical_payoff())

    def collect(self, rng: np.random.Generator, payoff_exponent: float = 1.0) -> tuple[int, int]:
        """Add a batch of decisions to the experience. Returns how many, and how many games ended."""
        self._opponents.begin_rollout(rng)
        step, actions = self.batch.observe(), np.empty(self.batch.num_envs, np.int64)
        carried, episodes = self.experience.size, 0
        while self.experience.size - carried < self._batch_size:
            envs = self._opponents.act(step, actions)
            if len(envs):
                own = slice(None) if len(envs) == len(actions) else envs  # a slice copies nothing
                rows = self.experience.add(envs, step.player)
                actions[own] = self._decide(step.observation[own], step.action_mask[own], rows, rng)
            step = self.batch.step(actions)
            rewards = step.rewards * self._reward_scale
            if payoff_exponent != 1:
                rewards = np.sign(rewards) * np.abs(rewards) ** payoff_exponent
            self.experience.settle(step.done, rewards)
            self._opponents.note_results(step)
            episodes += int(np.count_nonzero(step.done))
        return self.experience.size - carried, episodes

    def _decide(self, observations: Features, masks: Masks, rows: slice, rng: np.random.Generator) -> Indices:
        store, count = self.experience, len(masks)
        encoded = Encoded(store.inputs[rows], store.masks[rows], self._meanings[:count])
        self._encoder.encode(observations, masks, encoded)
        widen_range(self._input_range, encoded.inputs)
        logits, store.values[rows] = self._infer(encoded.inputs)
        sample_actions(logits, encoded.masks, rng.random(count), store.actions[rows], store.log_probs[rows])
        return encoded.meanings[np.arange(count), store.actions[rows]].astype(np.int64)
