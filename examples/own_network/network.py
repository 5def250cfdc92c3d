"""A network of your own: residual blocks with layer norm. `config.yaml`, beside this file, names it."""

from torch import Tensor, nn


class Residual(nn.Module):
    """cardzoo passes the numbers of inputs and actions, and then the config's `network.arguments`."""

    def __init__(self, inputs: int, actions: int, width: int = 128, blocks: int = 2) -> None:
        super().__init__()
        self.embed = nn.Linear(inputs, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))
            for _ in range(blocks)
        )
        self.policy, self.value = nn.Linear(width, actions), nn.Linear(width, 1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Logits [N, actions] and values [N]. The trainer masks the logits."""
        hidden = self.embed(inputs)
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return self.policy(hidden), self.value(hidden).squeeze(1)
