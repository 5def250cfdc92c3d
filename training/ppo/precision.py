"""Running the network in the config's precision. Weights, losses and the optimizer keep 32 bits."""

import torch
from torch import Tensor, nn


class InBfloat16(nn.Module):
    """Takes and gives what `network` does, in 32 bits, and shares its weights."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor, *events: Tensor) -> tuple[Tensor, ...]:
        with torch.autocast(inputs.device.type, torch.bfloat16):
            return tuple(output.float() for output in self.network(inputs, *events))
