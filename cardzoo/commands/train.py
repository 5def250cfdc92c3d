"""`cardzoo list`, `train`, `collect` and `export`."""

import io
from pathlib import Path
from typing import Annotated

import typer

from cardzoo.commands.arguments import AGENT_HELP, GameName, GameOptions, Seed, as_keywords
from cardzoo.commands.stopping import stoppable
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import create_file, replace_file, user_path

app = typer.Typer()
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]


@app.command("list")
def list_all() -> None:
    """Show the games with their options, the agents and the shipped configs."""
    from cardzoo.commands.listing import print_listing

    print_listing()


@app.command()
def train(
    config: Annotated[str, typer.Argument(help="A YAML file, a shipped config's name, or a run folder.")],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as ppo.learning_rate=1e-3.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The run folder. By default a new one in runs/.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the run's last checkpoint.")] = False,
) -> None:
    """Train PPO, and then measure the policy."""
    with stoppable("Stopped. If the run had begun, --resume goes on from its last checkpoint."):
        from cardzoo.training.config_files import load_config

        load_config(config, overrides or ())  # a mistake is reported before torch takes its time to load
        from cardzoo.training.run import train

        run = train(config, out, overrides=overrides or (), resume=resume, progress=True)
    for evaluation in run.evaluations.values():
        print(evaluation)


@app.command()
def collect(
    context: typer.Context,
    agent: Annotated[str, typer.Argument(help=AGENT_HELP)],
    file: Annotated[Path, typer.Argument(metavar="FILE.npz")],
    games: Annotated[int, typer.Option(help="How many games to play.")] = 1000,
    opponent: Annotated[
        str | None, typer.Option(help="In the other seats. By default the agent itself.")
    ] = None,
    game: GameName = None,
    option: GameOptions = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Play games, and write each of the agent's decisions as NumPy arrays."""
    path = _file_to_write(file, ".npz", overwrite)
    from cardzoo.training.collect import collect

    decisions = collect(**as_keywords(context, "file", "overwrite"))
    decisions.write(packed := io.BytesIO())  # far smaller than the arrays
    (replace_file if overwrite else create_file)(path, packed.getvalue())
    print(f"Wrote {path}: {len(decisions):,} decisions from {games:,} games.")


@app.command()
def export(
    agent: Annotated[
        str, typer.Argument(help="ppo, ppo-v1, ppo-v2, a checkpoint or a run folder, with settings.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx")],
    game: GameName = None,
    option: GameOptions = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a trained policy as an ONNX file, which plays without cardzoo."""
    path = _file_to_write(file, ".onnx", overwrite)
    from cardzoo.baselines.loading import load_agent
    from cardzoo.baselines.neural.export import onnx_bytes
    from cardzoo.baselines.neural.policy import Policy
    from cardzoo.training.config_files import parse_assignments

    policy = load_agent(agent, game, seed=0, options=parse_assignments(option or ()))
    if not isinstance(policy, Policy):
        raise CardzooError(f"Only a trained policy can be exported, and {agent} has no weights.")
    (replace_file if overwrite else create_file)(path, onnx_bytes(policy))
    print(f"Wrote {path}: {policy.name} ({policy.mode}) for {policy.game.id}.")


def _file_to_write(file: Path, suffix: str, overwrite: bool) -> Path:
    path = user_path(file)
    if path.suffix.lower() != suffix:
        raise CardzooError(f"The file's name must end in {suffix}, unlike {path}.")
    if not path.parent.is_dir():
        raise CardzooError(f"There is no folder {path.parent}.")
    if path.exists() and not overwrite:
        raise CardzooError(f"{path} exists. Give another name, or --overwrite to replace it.")
    return path
