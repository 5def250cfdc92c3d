"""How much can be won from a frozen agent by learning to play against it."""

import contextlib
import os
from collections.abc import Mapping
from typing import Any

from cardzoo.baselines.loading import AgentName, load_agent
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.user_code import PREFIX
from cardzoo.envs.validation import agent_seed
from cardzoo.evaluation.blunders import blunders, why_no_blunders
from cardzoo.evaluation.evaluate import evaluate_with, setting_for
from cardzoo.evaluation.exploit import Exploit
from cardzoo.training.config_files import load_config
from cardzoo.training.run import train
from cardzoo.training.run_folder import default_folder

DEFAULT_STEPS = 10_000_000
BLUNDER_DEALS = 1000


def trained_response(
    agent: str | os.PathLike[str],
    game: str | Game | None,
    options: Mapping[str, Any],
    *,
    deals: int,
    seed: int,
    **training: Any,
) -> Exploit:
    """`training` are arguments of `train`."""
    if not isinstance(agent, str | os.PathLike):
        raise CardzooError(f"A run's config must name its opponent: give a name or path, not {brief(agent)}.")
    name = agent if isinstance(agent, str) else AgentName.parse(agent).base
    found, options = setting_for(agent, agent, game, options)
    recipe: dict[str, Any] = {
        "game": game if isinstance(game, str) and game.startswith(PREFIX) else found.id,
        "options": options,
        "seed": seed,
        "total_steps": DEFAULT_STEPS,
        "opponents": {name: 1},
        "eval": {"opponents": [name], "final_deals": 2},  # the one that counts is below
    }
    config = load_config(recipe | _first_policy(name, found, options), training.pop("overrides"))
    for key in ("game", "options", "opponents"):
        if getattr(config, key) != recipe[key]:
            raise CardzooError(f"The response's {key!r} follows from the agent, --game and -o: don't set it.")

    out = training.pop("out") or default_folder(f"exploit-{found.name}", training["resume"])
    run = train(config, out, **training)
    response = AgentName.of_path(run.path, {"greedy": True, "network": config.network.factory})
    result = evaluate_with(response, name, found, options, deals=deals, seed=seed)
    solvable = why_no_blunders(found, options) is None
    mistakes = blunders(name, response, found, options, min(deals, BLUNDER_DEALS), seed) if solvable else None
    return Exploit(
        response=result, path=run.path, steps=run.steps, start_from=config.start_from, blunders=mistakes
    )


def _first_policy(name: str, game: Game, options: Mapping[str, Any]) -> dict[str, Any]:
    """Settings that start from the agent's own weights, or else ours.

    From scratch, most of the budget would go on learning the game, and the bound would say little.
    """
    starts = {name: load_agent(name, game, seed=agent_seed(0, 0), **options)}
    with contextlib.suppress(CardzooError):
        starts["ppo"] = load_agent("ppo", game, seed=0, **options)
    for start, policy in starts.items():
        if isinstance(policy, Policy):
            tuning = {"learning_rate": 5e-4, "entropy": 0.01, "batch_size": 16384}
            return {"start_from": start, "network": policy.info.network.model_dump(), "ppo": tuning}
    return {"ppo": {"batch_size": 16384, "exploration": 0.1}}  # or it settles for the first thing that pays
