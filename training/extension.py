"""Adding to PPO: the interface behind `ppo.extension`, and the magnet and the hidden-card loss, which use it.

B is the size of a minibatch, A the number of actions and C of cards.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from cardzoo.baselines.neural.networks import MASKED_LOGIT
from cardzoo.baselines.neural.products import with_quickest_products
from cardzoo.envs.arrays import NONE
from cardzoo.envs.game import Game
from cardzoo.training.config import Config


@dataclass(frozen=True)
class Setup:
    """What an extension is told about its run."""

    config: Config
    game: Game
    inputs: int
    """The width of a minibatch's `inputs`."""
    state_size: int
    """The width of its `state`."""
    actions: int
    new_network: Callable[[], nn.Module]
    """Builds a network like the learner's, with its first weights."""


class Minibatch(NamedTuple):
    """B decisions, with suits and actions in the network's order, and what the network now makes of them."""

    inputs: Tensor
    """[B, inputs]: what the network gets."""
    masks: Tensor
    """[B, A] booleans: the legal actions."""
    actions: Tensor
    log_probs: Tensor
    """[B]: of those actions, when they were taken."""
    advantages: Tensor
    """[B], normalised over the batch."""
    returns: Tensor
    """[B]: the targets for the values."""
    policy: Tensor
    """[B, A]: the network's probabilities now."""
    log_policy: Tensor
    """[B, A]: their logarithms. Those of illegal actions are about -1e9."""
    values: Tensor
    """[B]: the network's own values now."""
    shares: Tensor
    """[B]: the weights of `mean`. A minibatch is filled up with repeated decisions, which have 0."""
    choice_shares: Tensor
    """[B]: those of `mean_over_choices`."""
    events: Tensor | None = None
    """[B, T, 3], with `network.history: sequence`."""
    state: Tensor | None = None
    """[B, state_size], for an extension that `wants_state`: the whole table, as from the mover's seat."""
    places: Tensor | None = None
    """[B, C], with `network.predict_cards`: where each unseen card is, and -1 for the others."""
    card_logits: Tensor | None = None
    """[B, places, C], likewise: the network's guess."""

    def mean(self, terms: Tensor) -> Tensor:
        """Of one term for each decision, [B]."""
        return terms.float().dot(self.shares)

    def mean_over_choices(self, terms: Tensor) -> Tensor:
        """Without the forced moves, which teach the value but not the policy."""
        return terms.float().dot(self.choice_shares)


def masked(logits: Tensor, masks: Tensor) -> Tensor:
    illegal = (~masks).to(torch.uint8).float()
    return logits.float().add(illegal, alpha=MASKED_LOGIT)  # far quicker than `where`


class Extension(nn.Module):
    """Your own part of PPO. Its weights are trained with the network's, and saved and resumed with the run.

    A subclass defines `loss`, `critic` or both. It is made as `Subclass(setup, **settings)`.
    """

    wants_state = False
    """Whether minibatches and the critic get the whole table. The policy never does."""
    capturable = False
    """For CUDA graphs: if `loss` and `critic` never wait for the GPU, and all that changes is in buffers."""

    def __init__(self, setup: Setup) -> None:
        super().__init__()

    def loss(self, batch: Minibatch) -> tuple[Tensor | float, dict[str, Tensor]]:
        """What to add to PPO's loss, and any metrics to log: the same names each time, with a number each."""
        return 0.0, {}

    def critic(self, inputs: Tensor, state: Tensor | None) -> Tensor:
        """Values [N]. If you define it, advantages come from these, and they are fitted to the returns."""
        raise NotImplementedError

    def start(self, network: nn.Module) -> None:
        """Called once the learner's `network` has its first weights, those of `start_from` included."""

    def after_update(self, network: nn.Module) -> None:
        """Called after each update, outside any graph."""

    @property
    def has_critic(self) -> bool:
        return type(self).critic is not Extension.critic


class Magnet(Extension):
    """Magnetic mirror descent (Sokota et al., arXiv 2206.05825): a KL term towards a slow copy of the policy.

    Self-play circles around an equilibrium. An entropy bonus damps that, but pulls towards the uniform policy
    for good. A magnet that follows the policy damps it too, and its pull fades as the policy settles.
    """

    capturable = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.network = setup.new_network().requires_grad_(False).eval()
        self._weight, self._rate = setup.config.ppo.magnet, setup.config.ppo.magnet_rate

    def train(self, mode: bool = True) -> "Magnet":
        return self

    def start(self, network: nn.Module) -> None:
        self.network.load_state_dict(network.state_dict())

    def loss(self, batch: Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        events = [] if batch.events is None else [batch.events]
        logits = with_quickest_products(self.network, batch.inputs.clone(), *events)[0]
        log_ratios = batch.log_policy - masked(logits, batch.masks).log_softmax(dim=1)
        divergence = batch.mean_over_choices((batch.policy * log_ratios).sum(dim=1))
        return self._weight * divergence, {"magnet_kl": divergence}

    def after_update(self, network: nn.Module) -> None:
        goals = network.state_dict()
        for name, own in self.network.state_dict().items():
            if own.is_floating_point():
                own.lerp_(goals[name], self._rate)
            else:
                own.copy_(goals[name])


class CardLoss(Extension):
    """For `network.predict_cards`: the log loss of each unseen card's true place."""

    capturable = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._weight = setup.config.ppo.card_weight

    def loss(self, batch: Minibatch) -> tuple[Tensor, dict[str, Tensor]]:
        assert batch.places is not None and batch.card_logits is not None
        places, logits = batch.places.long(), batch.card_logits
        totals = cross_entropy(logits, places, ignore_index=NONE, reduction="none").sum(dim=1)
        # The uniform guess gives each place its share of the unseen cards.
        sizes = torch.stack([(places == place).sum(dim=1) for place in range(logits.shape[1])]).float()
        unseen = sizes.sum(dim=0)
        uniform = (sizes * (unseen.clamp(min=1) / sizes.clamp(min=1)).log()).sum(dim=0)
        cards = batch.mean(unseen).clamp(min=1e-9)
        log_loss = batch.mean(totals) / cards
        return self._weight * log_loss, {
            "card_log_loss": log_loss,
            "card_log_loss_uniform": batch.mean(uniform) / cards,
        }
