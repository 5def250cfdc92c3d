"""An extra loss with weights of its own: learn the advantages of all actions, and favour the better ones.

cardzoo train schnapsen ppo.extension=py:examples/extensions/action_values.py:ActionValues:weight=0.3
"""

from torch import Tensor, nn

import cardzoo


class ActionValues(cardzoo.Extension):
    capturable = True

    def __init__(self, setup: cardzoo.Setup, weight: float = 0.3) -> None:
        super().__init__(setup)
        self.weight = weight
        self.layers = nn.Sequential(nn.Linear(setup.inputs, 128), nn.ReLU(), nn.Linear(128, setup.actions))

    def loss(self, batch: cardzoo.Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        advantages = self.layers(batch.inputs).float()
        taken = advantages.gather(1, batch.actions.unsqueeze(1)).squeeze(1)
        error = batch.mean_over_choices((taken - batch.advantages).square())
        gain = batch.mean_over_choices((batch.policy * advantages.detach()).sum(dim=1))
        return error - self.weight * gain, {"advantage_error": error, "expected_gain": gain}
