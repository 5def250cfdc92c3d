"""What the four examples share: a command line, a network, and the way back to `cardzoo eval`."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from ruamel.yaml import YAML
from safetensors.torch import load_model, save_model

import cardzoo

WIDTH = 128


def mlp(inputs: int, outputs: int) -> torch.nn.Sequential:
    return torch.nn.Sequential(
        torch.nn.Linear(inputs, WIDTH),
        torch.nn.ReLU(),
        torch.nn.Linear(WIDTH, WIDTH),
        torch.nn.ReLU(),
        torch.nn.Linear(WIDTH, outputs),
    )


def masked(logits: torch.Tensor, mask: Any) -> torch.Tensor:
    """A finite number, since -inf makes the entropy NaN."""
    return logits.masked_fill(torch.as_tensor(mask) == 0, -1e9)


def sizes(game: str, options: dict[str, Any]) -> tuple[int, int]:
    """The numbers of features and of actions."""
    batch = cardzoo.make_batch(game, 1, options=options)
    return batch.num_features, batch.num_actions


def weights_file(library: str, game: str) -> Path:
    return Path("runs") / f"{library}-{cardzoo.make(game).metadata['name']}.safetensors"


class SavedActor:
    """An agent for cardzoo: `act` maps batches of observations and masks to actions."""

    mode = "greedy"

    def __init__(self, library: str, game: str, options: dict[str, Any]) -> None:
        self.actor = mlp(*sizes(game, options))
        load_model(self.actor, weights_file(library, game))

    def act(self, observations: NDArray[np.float32], masks: NDArray[np.int8]) -> NDArray[np.int64]:
        with torch.no_grad():
            return masked(self.actor(torch.as_tensor(observations)), masks).argmax(dim=-1).numpy()


def main(library: str, train: Callable[..., torch.nn.Module], steps: int) -> None:
    """Call `train(game, options, steps, seed)` as the command line says, and save what it returns."""
    parser = argparse.ArgumentParser(description=f"Train an agent for a cardzoo game with {library}.")
    parser.add_argument("game")
    parser.add_argument("options", nargs="*", metavar="KEY=VALUE", help="options of the game")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_intermixed_args()
    pairs = (each.partition("=") for each in given.options)
    options = {key: YAML(typ="safe").load(value) for key, _, value in pairs}
    try:
        sizes(given.game, options)
    except cardzoo.CardzooError as error:
        parser.error(str(error))

    torch.set_num_threads(1)  # more only slow so small a network down
    torch.manual_seed(given.seed)
    np.random.seed(given.seed)
    trained = train(given.game, options, given.steps, given.seed)
    path = weights_file(library, given.game)
    path.parent.mkdir(exist_ok=True)
    save_model(trained, str(path))
    print(f"Saved {path}")


def gymnasium_id(game: str) -> str:
    return f"cardzoo/{cardzoo.make(game).game.id}"
