"""Tianshou's PPO, in one seat against `rule`.

python examples/libraries/tianshou_ppo.py schnapsen
cardzoo eval py:examples/libraries/tianshou_ppo.py:factory random --game schnapsen
"""

from typing import Any

import gymnasium
import torch
from plumbing import SavedActor, gymnasium_id, main, masked, mlp, sizes
from tianshou.algorithm import PPO
from tianshou.algorithm.modelfree.reinforce import DiscreteActorPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Batch, Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OnPolicyTrainerParams

ENVS, ROLLOUT = 32, 2048


class WithMask(gymnasium.ObservationWrapper):
    """The mask has to be in the observation, to be there again in the update."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        mask = gymnasium.spaces.MultiBinary(int(env.action_space.n))
        self.observation_space = gymnasium.spaces.Dict(obs=env.observation_space, mask=mask)

    def observation(self, observation: Any) -> dict[str, Any]:
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


class MaskingActor(torch.nn.Module):
    """Tianshou's PPO knows nothing of masks."""

    def __init__(self, features: int, actions: int) -> None:
        super().__init__()
        self.net = mlp(features, actions)

    def forward(self, obs: Batch, state: Any = None, info: Any = None) -> tuple[torch.Tensor, Any]:
        return masked(self.net(torch.as_tensor(obs.obs)), obs.mask), state


class Critic(torch.nn.Module):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.net = mlp(features, 1)

    def forward(self, obs: Batch) -> torch.Tensor:
        return self.net(torch.as_tensor(obs.obs))


def train(game: str, options: dict[str, Any], steps: int, seed: int) -> torch.nn.Module:
    envs = DummyVectorEnv(
        [lambda: WithMask(gymnasium.make(gymnasium_id(game), opponent="rule", **options))] * ENVS
    )
    envs.seed(seed)
    features, actions = sizes(game, options)
    actor = MaskingActor(features, actions)
    algorithm = PPO(
        policy=DiscreteActorPolicy(actor=actor, action_space=envs.action_space[0]),
        critic=Critic(features),
        optim=AdamOptimizerFactory(lr=1e-3),
        gamma=1.0,
        gae_lambda=0.9,
    )
    algorithm.run_training(
        OnPolicyTrainerParams(
            training_collector=Collector(algorithm, envs, VectorReplayBuffer(ROLLOUT, ENVS)),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=ROLLOUT,
            batch_size=256,
            update_step_num_repetitions=4,
        )
    )
    return actor.net


def factory(game: str, seed: int | None = None, **options: Any) -> SavedActor:
    return SavedActor("tianshou", game, options)


if __name__ == "__main__":
    main("tianshou", train, steps=200_000)
