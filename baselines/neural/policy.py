"""A trained network as an agent, and its way to and from a file."""

import math
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import safetensors.torch
import torch

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.neural.checkpoint import (
    NetworkConfig,
    PolicyInfo,
    Shapes,
    policy_file,
    read_description,
    require_checksum,
    with_checksum,
)
from cardzoo.baselines.neural.encoding import Encoded, Encoder, choose_actions, option_features
from cardzoo.baselines.neural.hidden_cards import unseen_cards
from cardzoo.baselines.neural.isolation import CPU, DEFAULT_FLOAT32, isolated
from cardzoo.baselines.neural.module import PolicyModule
from cardzoo.baselines.neural.networks import build_network, built_in_network, network_arguments
from cardzoo.baselines.neural.products import padded_size, with_quickest_products
from cardzoo.envs.arrays import Chances, Features, Histories, Indices, Masks, Sights
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game, find_game, game_by_id
from cardzoo.envs.validation import checked_seed, rows_of

MAX_WEIGHTS = 100_000_000
_ROWS_FOR_A_GPU = 64
_ROWS_AT_ONCE = 512
"""On the CPU. More would not fit its cache, and take up to three times as long for each."""


class Setting(NamedTuple):
    """What follows from the options that a policy plays with."""

    options: dict[str, Any]
    features: Features
    """Empty unless its network reads the options."""
    payoff_scale: float
    """What training divided the payoffs by."""


class Policy(Agent):
    def __init__(
        self, name: str, game: Game, info: PolicyInfo, *, seed: int | None, greedy: bool = False
    ) -> None:
        """An untrained policy, until `set_tensors`."""
        super().__init__(name, game, seed)
        self.info, self.greedy = info, greedy
        self._last_setting: Setting | None = None
        self.device = CPU
        self._gpu_network: torch.nn.Module | None = None
        self.mode = "greedy" if greedy else "sampled"
        self.wants_history = info.network.history is not None
        self.encoder = Encoder(self.game, info.network)
        self.network = build_network(self.game, self.encoder.layout, info.network).eval()
        self.input_range = np.array([[0], [1]], np.float32).repeat(self.encoder.layout.size, axis=1)
        """[2, I]: the least and greatest value of each input in training.

        Inputs are held to it, so one that never varied, and whose weights mean nothing, has no effect.
        """

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        encoded, (logits, *_) = self._outputs(observations, masks, histories)
        actions = np.empty(len(masks), np.int64)
        uniform = None if self.greedy else self.rng.random(len(masks))
        choose_actions(logits, encoded.masks, encoded.meanings, uniform, actions)
        return actions

    @isolated
    def to(self, device: str | torch.device) -> Self:
        """From now on, run the network on that GPU for large batches. Its outputs then round differently."""
        self.device = torch.device(device)
        self._gpu_network = None if self.device.type == "cpu" else self.copy_of_network().to(device)
        return self

    @isolated
    def copy_of_network(self) -> torch.nn.Module:
        network = build_network(self.game, self.encoder.layout, self.info.network)
        network.load_state_dict(self.network.state_dict())
        return network.eval()

    @isolated
    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        if self.greedy:
            return super().action_probabilities(observations, masks, histories)
        encoded, (logits, *_) = self._outputs(observations, masks, histories)
        softmax = torch.from_numpy(np.where(encoded.masks, logits, -np.inf)).softmax(dim=1).numpy()
        weights = np.empty(masks.shape, np.float32)
        np.put_along_axis(weights, encoded.meanings, softmax, axis=1)
        return weights

    def values(self, observation: Any, action_mask: Any = None, history: Any = None) -> Any:
        """The payoff that the seat on turn expects: a float for one observation, and [N] for a batch."""
        decisions, single = self._checked_with_any_mask(observation, action_mask, history)
        values = self._outputs(*decisions)[1][1] * np.float32(self.setting().payoff_scale)
        return float(values[0]) if single else values

    @isolated
    def hidden_cards(self, observation: Any, action_mask: Any = None, history: Any = None) -> Features:
        """[places, C], or [N, places, C] for a batch: how likely each unseen card is to be in each place.

        Place 0 is face down, and place k the hand of the k-th seat after this one. Other cards get zeros.
        """
        if not self.info.network.predict_cards:
            raise CardzooError(f"{self.name} was trained without network.predict_cards.")
        decisions, single = self._checked_with_any_mask(observation, action_mask, history)
        encoded, (_, _, logits) = self._outputs(*decisions)
        chances, softmax = np.empty(logits.shape, np.float32), torch.from_numpy(logits).softmax(dim=1).numpy()
        np.put_along_axis(chances, self.encoder.cards[encoded.orders, np.newaxis], softmax, axis=2)
        chances *= unseen_cards(self.game, decisions[0])[:, np.newaxis]
        return chances[0] if single else chances

    @isolated
    def as_module(self) -> PolicyModule:
        """A copy of the whole policy in plain torch, from what a seat sees to probabilities and values."""
        return PolicyModule(self).eval()

    def setting(self) -> Setting:
        if self._last_setting is None or self._last_setting.options != self.options:
            if self.encoder.reads_options:
                options = self.game.parse_options(self.options)
                features, scale = option_features(options), options.typical_swing()
            else:
                features = np.empty(0, np.float32)
                scale = self.game.parse_options(self.info.options).typical_payoff()
            self._last_setting = Setting(dict(self.options), features, scale)
        return self._last_setting

    def _checked_with_any_mask(self, observation: Any, action_mask: Any, history: Any) -> tuple[Sights, bool]:
        if action_mask is None:
            rows = rows_of("observation", observation, self.game.observation.size, np.float32).shape[:-1]
            action_mask = np.ones((*rows, len(self.game.action_names)), np.int8)
        return self._checked(observation, action_mask, history)

    @isolated
    def _outputs(
        self, observations: Features, masks: Masks, histories: Histories | None
    ) -> tuple[Encoded, list[Features]]:
        observations = np.ascontiguousarray(observations, np.float32)
        encoded = self.encoder.encode(observations, masks, histories, self.setting().features)
        inputs, (least, greatest) = encoded.inputs, self.input_range
        np.minimum(np.maximum(inputs, least, out=inputs), greatest, out=inputs)  # quicker than `clip`
        with torch.inference_mode(), DEFAULT_FLOAT32 if self.info.network.factory else nullcontext():
            outputs = self._forward(network_arguments(encoded.inputs, encoded.events))
        is_finite = np.isfinite(outputs[0]).all()  # if not, it is enough that the best legal action's is
        if not is_finite and not np.isfinite(np.where(encoded.masks, outputs[0], -np.inf).max(1)).all():
            is_given = np.isnan(observations).any()
            cause = "the observation holds NaN" if is_given else "its weights have diverged"
            raise CardzooError(f"The network of {self.name} gives NaN or infinity: {cause}.")
        return encoded, outputs

    def _forward(self, arguments: list[torch.Tensor]) -> list[Features]:
        rows = len(arguments[0])
        if self._gpu_network is not None and rows >= _ROWS_FOR_A_GPU:
            outputs = self._gpu_network(*(each.to(self.device) for each in arguments))
            return [each.cpu().numpy() for each in outputs]
        if self.info.network.factory is None and (missing := padded_size(rows) - rows):
            arguments = [torch.cat([each, each[:missing]]) for each in arguments]
        run = partial(with_quickest_products, self.network)
        if rows <= _ROWS_AT_ONCE:
            return [each.numpy()[:rows] for each in run(*arguments)]
        parts = map(run, *(torch.split(each, _ROWS_AT_ONCE) for each in arguments))
        return [torch.cat(each).numpy()[:rows] for each in zip(*parts, strict=True)]

    def tensors(self) -> dict[str, torch.Tensor]:
        """A copy of all that training has taught it."""
        return policy_tensors(self.network, self.input_range)

    @isolated
    def set_tensors(self, tensors: dict[str, torch.Tensor]) -> None:
        self.network.load_state_dict(network_tensors(tensors))
        if self._gpu_network is not None:
            self._gpu_network.load_state_dict(network_tensors(tensors))
        self.input_range[:] = tensors["input_range"].float().numpy()

    def to_bytes(self) -> bytes:
        return with_checksum(safetensors.torch.save(self.tensors(), self.info.header()))

    def __copy__(self) -> Self:
        """It shares the network. `__reduce__` would build another, which takes longer than a search."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __reduce__(self) -> tuple[Any, ...]:
        # Built anew, since the network may be of a class that another process can't import by name.
        build = partial(Policy, self.name, self.game, self.info, seed=0, greedy=self.greedy)
        arrays = {name: tensor.numpy() for name, tensor in self.tensors().items()}
        return build, (), (self.rng, self.options, arrays)

    @isolated
    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.rng, self.options, arrays = state
        self.set_tensors({name: torch.tensor(array) for name, array in arrays.items()})


@isolated
def policy_tensors(network: torch.nn.Module, input_range: Features) -> dict[str, torch.Tensor]:
    tensors = {f"network.{name}": value for name, value in network.state_dict().items()}
    tensors["input_range"] = torch.from_numpy(input_range)
    return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}


def network_tensors(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix("network."): value for name, value in tensors.items() if name != "input_range"}


def network_shapes(game: Game, config: NetworkConfig) -> Shapes:
    """Those of a policy's tensors, for one of our own networks. Nothing is allocated."""
    layout = Encoder(game, config).layout
    with torch.device("meta"):
        return _shapes(built_in_network(game, layout, config), layout.size)


def _shapes(network: torch.nn.Module, inputs: int) -> Shapes:
    shapes = {f"network.{name}": tuple(each.shape) for name, each in network.state_dict().items()}
    return shapes | {"input_range": (2, inputs)}


def checked_size(shapes: Mapping[str, Sequence[int]]) -> int:
    """The number of weights, if it is within the limit."""
    weights = sum(map(math.prod, shapes.values()))
    if weights > MAX_WEIGHTS:
        raise CardzooError(f"The network has {weights:,} weights, and the limit is {MAX_WEIGHTS:,}.")
    return weights


@isolated
def load_policy(
    path: Path, game: str | Game | None, *, seed: int | None, greedy: bool, factory: str | None
) -> Policy:
    """`factory` must name the network's code if the checkpoint is of a user's own network."""
    game, file = None if game is None else find_game(game), policy_file(path)
    info, shapes = read_description(file)
    if game is not None and game.id != info.game:
        raise CardzooError(f"{path} was trained for {brief(info.game)[1:-1]}, and can't play {game.id}.")
    if info.network.factory is not None and factory is None:
        raise CardzooError(
            f"{path} holds the weights of a user's own network, and a file may not name code to run. "
            f"If you trust that code, name it yourself: {path}:network={repr(info.network.factory)[1:-1]}"
        )
    info = info.model_copy(update={"network": info.network.model_copy(update={"factory": factory})})
    seed = checked_seed(seed)
    try:
        game = game or game_by_id(info.game)
        checked_size(shapes)
        if factory is None:  # before building, since the header may claim a giant
            _require_shapes(shapes, network_shapes(game, info.network))
        policy = Policy(str(path), game, info, seed=seed, greedy=greedy)
        _require_shapes(shapes, _shapes(policy.network, policy.encoder.layout.size))
        content = file.read_bytes()  # once, since a run may replace the file at any time
        require_checksum(content)
        policy.set_tensors(safetensors.torch.load(content))
        if not all(tensor.isfinite().all() for tensor in policy.tensors().values()):
            raise CardzooError("It holds weights that are not finite numbers.")
    except (CardzooError, safetensors.SafetensorError) as error:
        raise CardzooError(f"{path}: {error}") from error.__cause__
    return policy


def _require_shapes(found: Shapes, needed: Shapes) -> None:
    for name in needed | found:
        if found.get(name) != needed.get(name):
            raise CardzooError(
                f"Its weights don't fit its network: {brief(name)} is {found.get(name, 'absent')}, "
                f"and should be {needed.get(name, 'absent')}."
            )
