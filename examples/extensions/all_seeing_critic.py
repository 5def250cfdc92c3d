"""A critic that sees the hidden cards. Only the advantages come from it, so the policy can't cheat.

cardzoo train schnapsen ppo.extension=py:examples/extensions/all_seeing_critic.py:AllSeeingCritic
"""

from torch import Tensor, nn

import cardzoo


class AllSeeingCritic(cardzoo.Extension):
    wants_state = True
    capturable = True  # plain tensor operations, which a CUDA graph can replay

    def __init__(self, setup: cardzoo.Setup, width: int = 128) -> None:
        super().__init__(setup)
        self.layers = nn.Sequential(
            nn.Linear(setup.state_size, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, 1),
        )

    def critic(self, inputs: Tensor, state: Tensor | None) -> Tensor:
        return self.layers(state).squeeze(1)
