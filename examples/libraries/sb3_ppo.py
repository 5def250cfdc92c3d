"""sb3-contrib's MaskablePPO, in one seat against `rule`.

python examples/libraries/sb3_ppo.py schnapsen
cardzoo eval py:examples/libraries/sb3_ppo.py:factory random --game schnapsen
"""

from typing import Any

import gymnasium
import torch
from plumbing import WIDTH, SavedActor, gymnasium_id, main
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env


def train(game: str, options: dict[str, Any], steps: int, seed: int) -> torch.nn.Module:
    # MaskablePPO finds the env's action_masks() by itself. For processes, add vec_env_cls=SubprocVecEnv.
    envs = make_vec_env(lambda: gymnasium.make(gymnasium_id(game), opponent="rule", **options), 32, seed)
    model = MaskablePPO(
        "MlpPolicy",
        envs,
        n_steps=64,
        batch_size=256,
        n_epochs=4,
        learning_rate=1e-3,
        gamma=1.0,
        gae_lambda=0.9,
        ent_coef=0.01,
        policy_kwargs={"net_arch": [WIDTH, WIDTH], "activation_fn": torch.nn.ReLU},
        seed=seed,
        device="cpu",
        verbose=1,
    )
    policy = model.learn(steps).policy
    return torch.nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)


def factory(game: str, seed: int | None = None, **options: Any) -> SavedActor:
    return SavedActor("sb3", game, options)


if __name__ == "__main__":
    main("sb3", train, steps=200_000)
