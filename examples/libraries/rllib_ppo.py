"""RLlib's PPO on the PettingZoo env: one policy plays every seat.

python examples/libraries/rllib_ppo.py schnapsen
cardzoo eval py:examples/libraries/rllib_ppo.py:factory random --game schnapsen

It drives RLlib's env runner and learner itself, so that Ray never starts. For many workers, call
`ray.init(include_dashboard=False)` and `config.build_algo()` instead.
"""

import os
from typing import Any

# Before Ray is imported: report no usage, and never start it unasked, which would bring up its dashboard.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_AUTO_CONNECT"] = "0"

import torch
from plumbing import SavedActor, main, masked, mlp
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.multi_agent_env_runner import MultiAgentEnvRunner
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from rich.progress import track

import cardzoo

ROLLOUT = 1024


class MaskingModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's own modules want the observation flattened, which loses the mask."""

    def setup(self) -> None:
        (features,) = self.observation_space["observation"].shape
        self.actor, self.critic = mlp(features, int(self.action_space.n)), mlp(features, 1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, torch.Tensor]:
        seen = batch[Columns.OBS]
        return {Columns.ACTION_DIST_INPUTS: masked(self.actor(seen["observation"]), seen["action_mask"])}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> torch.Tensor:
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def configure(game: str, options: dict[str, Any], seed: int) -> PPOConfig:
    register_env("cardzoo", lambda _: PettingZooEnv(cardzoo.make(game, **options)))
    return (
        PPOConfig()
        .environment("cardzoo", disable_env_checking=True)  # the check sends illegal actions
        # With "complete_episodes" and a seed, every rollout would replay the same deal.
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="truncate_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskingModule))
        .training(
            train_batch_size_per_learner=ROLLOUT,
            minibatch_size=256,
            num_epochs=4,
            lr=1e-3,
            gamma=1.0,
            lambda_=0.9,
            clip_param=0.2,
            use_kl_loss=False,
            entropy_coeff=0.01,
            vf_clip_param=float("inf"),  # by default the critic ignores errors above about 3
        )
        .debugging(seed=seed)
    )


def train(game: str, options: dict[str, Any], steps: int, seed: int) -> torch.nn.Module:
    config = configure(game, options, seed)
    runner = MultiAgentEnvRunner(config)
    learner = config.build_learner(spaces=runner.get_spaces())
    for _ in track(range(0, steps, ROLLOUT), "Training"):
        runner.module.set_state(learner.module.get_state())
        learner.update(
            episodes=runner.sample(num_timesteps=ROLLOUT),
            num_epochs=config.num_epochs,
            minibatch_size=config.minibatch_size,
            shuffle_batch_per_epoch=True,
        )
    return learner.module["shared"].actor


def factory(game: str, seed: int | None = None, **options: Any) -> SavedActor:
    return SavedActor("rllib", game, options)


if __name__ == "__main__":
    main("rllib", train, steps=50_000)
