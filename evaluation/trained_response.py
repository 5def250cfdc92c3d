"""Training a response to a frozen agent: from given weights, and on a GPU also from scratch."""

import os
from pathlib import Path
from typing import Any, NamedTuple

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.loading import AgentName
from cardzoo.baselines.neural.checkpoint import read_info
from cardzoo.baselines.neural.policy import Policy
from cardzoo.baselines.simple import RuleAgent
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.files import user_path
from cardzoo.envs.options import GameOptions
from cardzoo.envs.user_code import PREFIX
from cardzoo.training.config import Config
from cardzoo.training.config_files import Overrides, load_config
from cardzoo.training.distributed import choose_device
from cardzoo.training.gpu import has_extra
from cardzoo.training.run import train
from cardzoo.training.run_folder import default_folder

CPU_STEPS, GPU_STEPS = 10_000_000, 200_000_000
SCRATCH_FOLDER = "from-scratch"
_SMALL_NETWORK = 200_000
"""Multiplications for a decision. A CPU gives a larger network fewer steps, and smaller ones."""
_GPU_PPO = {"optimizer": "muon", "num_envs": 16384, "batch_size": 262144, "minibatch_size": 16384}


class ResponseRun(NamedTuple):
    path: Path
    config: Config

    @property
    def agent_name(self) -> AgentName:
        return AgentName.of_path(self.path, {"greedy": True, "network": self.config.network.factory})

    @property
    def steps(self) -> int:
        return read_info(self.path).steps


class ResponseTraining:
    def __init__(
        self,
        name: Any,
        game: Any,
        agent: Agent,
        options: GameOptions,
        seed: int,
        overrides: Overrides,
        start: Agent | None,
    ) -> None:
        """`name` and `game` are as the user gave them, since a run's config must name its code."""
        if not isinstance(name, str | os.PathLike):
            raise CardzooError(
                f"A run's config must name its opponent: give a name or path, not {brief(name)}."
            )
        name = name if isinstance(name, str) else AgentName.parse(name).base
        recipe: dict[str, Any] = {
            "game": game if isinstance(game, str) and game.startswith(PREFIX) else agent.game.id,
            "options": options.non_default_options(),
            "seed": seed,
            "opponents": {name: 1},
            "eval": {"opponents": [name], "final_deals": 2},  # the one that counts comes after
        }
        policy = start if isinstance(start, Policy) else None
        if policy is not None:
            recipe_start = name if policy.name == agent.name else policy.name
            warm = recipe | {"start_from": recipe_start, "network": policy.info.network.model_dump()}
        on_cpu = load_config((warm if policy else recipe) | _cpu_settings(policy), overrides)
        for key in ("game", "options", "opponents"):
            if getattr(on_cpu, key) != recipe[key]:
                raise CardzooError(
                    f"The response's {key!r} follows from the agent, --game and -o: don't set it."
                )

        self._configs, self._game_name = [on_cpu], agent.game.name
        if isinstance(agent, Policy | RuleAgent) and _stays_on_a_gpu(on_cpu):
            recipes = [_on_a_gpu(warm, from_scratch=False)] if policy else []
            recipes.append(_on_a_gpu(recipe, from_scratch=True))
            self._configs = [load_config(each, overrides) for each in recipes]
        self.runs: list[ResponseRun] = []
        """Those that have begun."""

    def run(self, out: str | os.PathLike[str] | None, resume: bool, progress: bool) -> None:
        name = f"exploit-{self._game_name}"
        folder = default_folder(name, resume) if out is None else user_path(out, "out")
        for path, config in zip((folder, folder / SCRATCH_FOLDER), self._configs, strict=False):
            self.runs.append(ResponseRun(path, config))
            train(config, path, resume=resume and (path == folder or path.exists()), progress=progress)


def _stays_on_a_gpu(config: Config) -> bool:
    return choose_device(config.device).type == "cuda" and has_extra()


def _cpu_settings(start: Policy | None) -> dict[str, Any]:
    if start is None:  # without the bonus, it settles for the first thing that pays
        return {"total_steps": CPU_STEPS, "ppo": {"batch_size": 16384, "exploration": 0.1}}
    weights = sum(each.numel() for each in start.network.parameters())
    share = min(_SMALL_NETWORK / (weights * (4 if start.info.network.kind == "per_suit" else 1)), 1)
    ppo = {"learning_rate": 5e-4 * share, "entropy": 0.01, "batch_size": 16384}
    return {"total_steps": round(CPU_STEPS * share), "ppo": ppo}


def _on_a_gpu(recipe: dict[str, Any], *, from_scratch: bool) -> dict[str, Any]:
    """A response that starts from the agent's weights shares its blind spots, unlike one from scratch."""
    steps = {"total_steps": GPU_STEPS, "checkpoint_every": GPU_STEPS // 2, "precision": "bfloat16"}
    settings = recipe | steps | {"eval": recipe["eval"] | {"every": GPU_STEPS // 4}}
    if not from_scratch:
        return settings | {"ppo": _GPU_PPO | {"learning_rate": 5e-4, "entropy": 0.02}}
    ppo = _GPU_PPO | {"learning_rate": 3e-3, "weight_decay": 0.03, "entropy": 0.06, "exploration": 0.03}
    return settings | {"network": {"hidden": [256], "residual_blocks": 4}, "ppo": ppo}
