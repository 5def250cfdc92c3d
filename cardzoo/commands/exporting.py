"""`cardzoo export`."""

from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import GameName, GameOptions
from cardzoo.envs.base.atomic_writes import create_file, replace_file
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.base.files import user_path

app = typer.Typer()


@app.command()
def export(
    agent: Annotated[str, typer.Argument(help="ppo, ppo-v1, a checkpoint or a run folder, with settings.")],
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx")],
    game: GameName = None,
    option: GameOptions = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a trained policy as an ONNX file, which plays without cardzoo."""
    path = user_path(file)
    if path.suffix.lower() != ".onnx":
        raise CardzooError(f"The file's name must end in .onnx, unlike {path}.")
    if not path.parent.is_dir():
        raise CardzooError(f"There is no folder {path.parent}.")
    if path.exists() and not overwrite:
        raise CardzooError(f"{path} exists. Give another name, or --overwrite to replace it.")
    from cardzoo.baselines.loading import load_agent
    from cardzoo.baselines.neural.export import onnx_bytes
    from cardzoo.baselines.neural.policy import Policy
    from cardzoo.training.config.loading import parse_assignments

    policy = load_agent(agent, game, seed=0, **parse_assignments(option or ()))
    if not isinstance(policy, Policy):
        raise CardzooError(f"Only a trained policy can be exported, and {agent} has no weights.")
    (replace_file if overwrite else create_file)(path, onnx_bytes(policy))
    print(f"Wrote {path}: {policy.name} ({policy.mode}) for {policy.game.id}.")
