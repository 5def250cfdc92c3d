"""TorchRL's PPO on the PettingZoo env: one policy plays every seat.

python examples/libraries/torchrl_ppo.py schnapsen
cardzoo eval py:examples/libraries/torchrl_ppo.py:factory random --game schnapsen
"""

from typing import Any

import torch
from plumbing import SavedActor, main, mlp, sizes
from rich.progress import track
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import cardzoo

FEATURES = ("seats", "observation", "observation")
ROLLOUT = 1024


def train(game: str, options: dict[str, Any], steps: int, seed: int) -> torch.nn.Module:
    table = cardzoo.make(game, **options)
    env = PettingZooWrapper(table, use_mask=True, group_map={"seats": table.possible_agents}, seed=seed)
    features, actions = sizes(game, options)
    network = mlp(features, actions)
    actor = ProbabilisticActor(
        TensorDictModule(network, [FEATURES], [("seats", "logits")]),
        in_keys={"logits": ("seats", "logits"), "mask": ("seats", "action_mask")},
        out_keys=[("seats", "action")],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = TensorDictModule(mlp(features, 1), [FEATURES], [("seats", "state_value")])
    keys = {name: ("seats", name) for name in ("reward", "done", "terminated", "advantage", "value_target")}
    keys["value"] = ("seats", "state_value")
    gae = GAE(gamma=1.0, lmbda=0.95, value_network=critic)
    gae.set_keys(**keys)
    loss = ClipPPOLoss(actor, critic, entropy_bonus=False)
    loss.set_keys(action=("seats", "action"), sample_log_prob=("seats", "action_log_prob"), **keys)
    optimizer = torch.optim.Adam(loss.parameters(), lr=1e-3)

    rollouts = -(-steps // ROLLOUT)
    collector = Collector(env, actor, frames_per_batch=ROLLOUT, total_frames=rollouts * ROLLOUT)
    for rollout in track(collector, "Training", total=rollouts):
        # Each step has a row for every seat, and most rewards arrive off turn. So GAE runs over all
        # the rows, and only then are those dropped from the policy's loss whose action was never played.
        with torch.no_grad():
            gae(rollout)
        on_turn, advantage = rollout["seats", "mask"].unsqueeze(-1), rollout["seats", "advantage"]
        played = advantage[on_turn]
        rollout["seats", "advantage"] = (advantage - played.mean()) / (played.std() + 1e-8) * on_turn
        for _ in range(4):
            for rows in torch.randperm(ROLLOUT).split(256):
                losses = loss(rollout[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"]).backward()
                optimizer.step()
    return network


def factory(game: str, seed: int | None = None, **options: Any) -> SavedActor:
    return SavedActor("torchrl", game, options)


if __name__ == "__main__":
    main("torchrl", train, steps=50_000)
