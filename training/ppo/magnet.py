"""Magnetic mirror descent (Sokota et al., arXiv 2206.05825): a KL term towards a slow copy of the policy.

Self-play circles around an equilibrium. An entropy bonus damps that, but pulls towards the uniform policy for
good. A magnet that follows the policy damps it too, and its pull fades as the policy settles.
"""

import torch
from torch import Tensor, nn

from cardzoo.training.ppo.loss import MASKED_LOGIT


class Magnet:
    def __init__(self, network: nn.Module) -> None:
        """`network` becomes its own."""
        self.network = network.requires_grad_(False).eval()

    def follow(self, network: nn.Module, rate: float) -> None:
        """Move each weight that share of the way to `network`'s."""
        goals = network.state_dict()
        for name, own in self.network.state_dict().items():
            if own.is_floating_point():
                own.lerp_(goals[name], rate)
            else:
                own.copy_(goals[name])

    def divergence(self, arguments: list[Tensor], logits: Tensor, masks: Tensor) -> Tensor:
        """KL(policy ‖ magnet), as a mean over the decisions that have a choice."""
        legal = masks != 0
        log_policy, log_magnet = (
            torch.where(legal, each, MASKED_LOGIT).log_softmax(dim=1)
            for each in (logits, self.network(*arguments)[0])
        )
        choices = (legal.sum(dim=1) > 1).sum().clamp(min=1)  # a forced move adds 0 to the total
        return (log_policy.exp() * (log_policy - log_magnet)).sum() / choices
