"""The trained weights that come with cardzoo."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.neural.checkpoint import PolicyInfo, read_info
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.settings import Settings
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions

WEIGHTS = Path(__file__).parents[1] / "weights"


class ShippedSettings(Settings):
    greedy: bool = False
    """Always take the likeliest action."""


def shipped_weights(name: str, game: Game) -> dict[Path, PolicyInfo]:
    """The files of the versioned agent `name` for `game`."""
    infos = {path: read_info(path) for path in sorted(WEIGHTS.glob(f"{name}-*.safetensors"))}
    return {path: info for path, info in infos.items() if info.game == game.id}


def weights_for(name: str, game: Game, options: GameOptions) -> Path:
    """The file that was trained for the plainest form of `options`, or else one whose network reads them."""
    infos, wanted = shipped_weights(name, game), options.plainest().model_dump()
    trained = {path: game.parse_options(info.options) for path, info in infos.items()}
    fitting = [path for path, each in trained.items() if each.model_dump() == wanted]
    if found := fitting or [path for path, info in infos.items() if info.network.read_options]:
        return found[0]
    if not trained:
        raise CardzooError(f"{name} was not trained for {game.id}. Train a policy with `cardzoo train`.")
    choices = "; ".join(_spelt(each) for each in trained.values())
    raise CardzooError(
        f"{name} was not trained for {game.id} with {_spelt(options)}, only with: {choices}. "
        f"Train a policy with `cardzoo train`, or give the path of a file in {WEIGHTS} to play it anyway."
    )


def load_shipped(
    name: str, game: Game, options: GameOptions, seed: int | None, settings: Mapping[str, Any]
) -> Agent:
    greedy = ShippedSettings.parse(settings, f"{name} setting").greedy
    path = weights_for(name, game, options)
    from cardzoo.baselines.neural.policy import load_policy  # torch loads only now

    policy = load_policy(path, game, seed=seed, greedy=greedy, factory=None)
    policy.name = name
    return policy


def _spelt(options: GameOptions) -> str:
    return (
        ", ".join(f"{key}={value}" for key, value in options.non_default_options().items())
        or "the default options"
    )
