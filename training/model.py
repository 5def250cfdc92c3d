"""All that is trained: the network and the extensions, on their device and in the config's precision."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from cardzoo.baselines.agent import split_settings
from cardzoo.baselines.neural.encoding import Encoder
from cardzoo.baselines.neural.isolation import seeded_users_code
from cardzoo.baselines.neural.networks import Network, build_network
from cardzoo.baselines.neural.products import with_quickest_products
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.user_code import load_user_object
from cardzoo.training.config import Config
from cardzoo.training.config_files import parse_assignments
from cardzoo.training.extension import CardLoss, Extension, Magnet, Setup

_HOOKS = ("loss", "critic", "start", "after_update")


def in_precision(config: Config, device: torch.device) -> AbstractContextManager[Any]:
    """For a network's products. Weights, losses and the optimizer keep 32 bits."""
    return torch.autocast(device.type, torch.bfloat16, enabled=config.precision == "bfloat16")


def is_capturable(network: nn.Module) -> bool:
    """A graph would freeze whatever a user's module does in Python, so it has to ask for one."""
    is_ours = isinstance(network, Network) and type(network).__module__ == Network.__module__
    return is_ours or getattr(network, "capturable", False) is True


class Model(nn.Module):
    def __init__(self, config: Config, game: Game, encoder: Encoder, seed: int, device: torch.device) -> None:
        super().__init__()
        self.config, self.device = config, device
        new_network = partial(build_network, game, encoder.layout, config.network, seed)
        self.network = new_network()
        setup = Setup(config, game, encoder.layout.size, game.state.size, len(game.action_names), new_network)
        self.extensions: dict[str, Extension] = {}
        """By the names under which they are saved."""
        if config.ppo.magnet:
            self.extensions["magnet"] = Magnet(setup)
        if config.network.predict_cards:
            self.extensions["card_loss"] = CardLoss(setup)
        if config.ppo.extension is not None:
            with seeded_users_code(seed):
                self.extensions["extension"] = _users_extension(config.ppo.extension, setup)
        for name, extension in self.extensions.items():
            self.add_module(name, extension)
        self.to(device)
        self.wants_state = any(each.wants_state for each in self.extensions.values())
        self.has_critic = any(each.has_critic for each in self.extensions.values())
        self.capturable = all(map(is_capturable, self.children()))

    def forward(self, inputs: Tensor, events: Tensor | None) -> list[Tensor]:
        """The network's logits, values and any card logits."""
        inputs = inputs if self.config.network.factory is None else inputs.clone()  # a user's may change them
        histories = [] if events is None else [events.long()]
        with in_precision(self.config, self.device):
            outputs = with_quickest_products(self.network, inputs, *histories)
        return [each.float() for each in outputs]

    def critic(self, inputs: Tensor, state: Tensor | None) -> Tensor:
        with in_precision(self.config, self.device):
            values = self.extensions["extension"].critic(inputs.clone(), state)
        if values.shape != inputs.shape[:1]:
            raise CardzooError(
                f"The critic must give values [N]. For N = {len(inputs)} it gave {list(values.shape)}."
            )
        return values.float()

    def start(self) -> None:
        for extension in self.extensions.values():
            extension.start(self.network)

    @torch.no_grad()
    def after_update(self) -> None:
        for extension in self.extensions.values():
            extension.after_update(self.network)


def _users_extension(name: str, setup: Setup) -> Extension:
    reference, typed = split_settings(name)
    factory, settings = load_user_object(reference), parse_assignments(map("=".join, typed.items()))
    contract = f"Bad config key 'ppo.extension': {reference}(setup, **settings) must give a cardzoo.Extension"
    try:
        extension = factory(setup, **settings)
    except (Exception, SystemExit) as error:
        raise CardzooError(f"{contract}. It failed: {type(error).__name__}: {error}") from error
    if not isinstance(extension, Extension):
        raise CardzooError(f"{contract}, not {brief(extension)}.")
    if all(getattr(type(extension), hook) is getattr(Extension, hook) for hook in _HOOKS):
        raise CardzooError(f"{contract} that defines at least one of: {', '.join(_HOOKS)}.")
    for key, value in extension.state_dict().items():
        if not isinstance(value, Tensor) or nn.parameter.is_lazy(value):
            raise CardzooError(f"{contract} whose state is tensors of known shape, unlike {key!r}.")
    return extension
