"""A trained network as an agent, and its way to and from a file."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.checkpoint import PolicyInfo, policy_file, read_info
from cardzoo.baselines.encoding import Encoded, Encoder, sample_actions
from cardzoo.baselines.networks import build_network
from cardzoo.envs.compiled.records import Features
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.registry import find_game, game_by_id


class Policy(Agent):
    def __init__(
        self, name: str, game: Game, info: PolicyInfo, *, seed: int | None, greedy: bool = False
    ) -> None:
        """An untrained policy, until `set_tensors`."""
        super().__init__(name, game, seed)
        self.info, self.greedy = info, greedy
        self.mode = "greedy" if greedy else "sampled"
        self.encoder = Encoder(self.game, info.network)
        self.network = build_network(self.game, self.encoder.layout, info.network).eval()
        self.input_range = np.array([[0], [1]], np.float32).repeat(self.encoder.layout.size, axis=1)
        """[2, I]: the least and greatest value of each input in training.

        Inputs are held to it, so one that never varied, and whose weights mean nothing, has no effect.
        """

    def choose(self, observations: Features, masks: Masks) -> Indices:
        encoded, logits = self._logits(observations, masks)
        if self.greedy:
            actions = np.where(encoded.masks, logits, -np.inf).argmax(axis=1)
        else:
            actions, log_probs = np.empty(len(masks), np.int64), np.empty(len(masks), np.float32)
            sample_actions(logits, encoded.masks, self.rng.random(len(masks)), actions, log_probs)
        chosen: Indices = encoded.meanings[np.arange(len(masks)), actions].astype(np.int64)
        return chosen

    def weigh(self, observations: Features, masks: Masks) -> NDArray[np.float32]:
        if self.greedy:
            return super().weigh(observations, masks)
        encoded, logits = self._logits(observations, masks)
        softmax = torch.from_numpy(np.where(encoded.masks, logits, -np.inf)).softmax(dim=1).numpy()
        weights = np.empty(masks.shape, np.float32)
        np.put_along_axis(weights, encoded.meanings, softmax, axis=1)
        return weights

    def _logits(self, observations: Features, masks: Masks) -> tuple[Encoded, Features]:
        encoded = self.encoder.encode(observations, masks)
        np.clip(encoded.inputs, self.input_range[0], self.input_range[1], out=encoded.inputs)
        with torch.inference_mode():
            logits, _ = self.network(torch.from_numpy(encoded.inputs))
        return encoded, logits.numpy()

    def tensors(self) -> dict[str, torch.Tensor]:
        """A copy of all that training has taught it."""
        return policy_tensors(self.network, self.input_range)

    def set_tensors(self, tensors: dict[str, torch.Tensor]) -> None:
        self.network.load_state_dict(network_tensors(tensors))
        self.input_range[:] = tensors["input_range"].numpy()

    def to_bytes(self) -> bytes:
        return safetensors.torch.save(self.tensors(), self.info.header())

    def __reduce__(self) -> tuple[Any, ...]:
        # Built anew, since the network may be of a class that another process can't import by name.
        build = partial(Policy, self.name, self.game, self.info, seed=0, greedy=self.greedy)
        arrays = {name: tensor.numpy() for name, tensor in self.tensors().items()}
        return build, (), (self.rng, self.options, arrays)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.rng, self.options, arrays = state
        self.set_tensors({name: torch.tensor(array) for name, array in arrays.items()})


def policy_tensors(network: torch.nn.Module, input_range: Features) -> dict[str, torch.Tensor]:
    tensors = {f"network.{name}": value for name, value in network.state_dict().items()}
    tensors["input_range"] = torch.from_numpy(input_range)
    return {name: value.detach().to("cpu", copy=True).contiguous() for name, value in tensors.items()}


def network_tensors(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix("network."): value for name, value in tensors.items() if name != "input_range"}


def load_policy(
    path: Path, game: str | Game | None, *, seed: int | None, greedy: bool, factory: str | None
) -> Policy:
    """`factory` must name the network's code if the checkpoint is of a user's own network."""
    info = read_info(path)
    game = game_by_id(info.game) if game is None else find_game(game)
    if game.id != info.game:
        raise CardzooError(f"{path} was trained for {info.game}, and can't play {game.id}.")
    if info.network.factory is not None and factory is None:
        raise CardzooError(
            f"{path} holds the weights of a user's own network, and a file may not name code to run. "
            f"If you trust that code, name it yourself: {path}:network={info.network.factory}"
        )
    info = info.model_copy(update={"network": info.network.model_copy(update={"factory": factory})})
    policy = Policy(str(path), game, info, seed=seed, greedy=greedy)
    tensors = safetensors.torch.load_file(policy_file(path))
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise CardzooError(f"{path} holds weights that are not finite numbers.")
    try:
        policy.set_tensors(tensors)
    except (RuntimeError, KeyError, ValueError) as error:
        raise CardzooError(f"The weights in {path} don't fit its network: {error}") from error
    return policy
