"""A training run from its config to its final evaluation."""

import os
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cardzoo.baselines.loading import load_agent
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.registry import find_game
from cardzoo.envs.seeding import derived_seed
from cardzoo.training import monitors
from cardzoo.training.config import Config
from cardzoo.training.config_file import CONFIG_FILE, ConfigSource, Overrides, config_path, load_config
from cardzoo.training.curves import draw_curves
from cardzoo.training.evaluation import Evaluation, agent_seed, evaluate
from cardzoo.training.interruption import Interrupted, stop_requests
from cardzoo.training.ranks import join_ranks
from cardzoo.training.run_folder import RESUME_FILE, RunFolder, default_folder, read_metrics, write_whole
from cardzoo.training.trainer import EVALUATION, Trainer


@dataclass(frozen=True)
class Run:
    """A finished run. It serves as its folder's path, so `evaluate(run, "rule")` works."""

    path: Path
    steps: int
    evaluations: dict[str, Evaluation]
    """The final ones, by opponent. Under `torchrun`, only rank 0 has them."""

    def __fspath__(self) -> str:
        return str(self.path)


def train(
    config: ConfigSource,
    out: str | os.PathLike[str] | None = None,
    *,
    overrides: Overrides = (),
    resume: bool = False,
    progress: bool = False,
) -> Run:
    """Train PPO as `config` says: a shipped config's name, a file, a run folder or a mapping.

    `overrides` are `"ppo.epochs=2"` strings or a mapping of such keys. `out` is the run folder, by default
    a new one in `runs/`. With `resume`, the run in it goes on exactly as if it had never stopped.
    """
    source, config = config, load_config(config, overrides)
    with join_ranks(config.device, config.rank_timeout) as ranks, ExitStack() as cleanup:
        if config.threads is not None:
            cleanup.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(config.threads)
        # Whatever may be refused comes before anything is written.
        trainer = Trainer(config, ranks)
        for name in config.eval.opponents:
            load_agent(name, config.game, seed=0, **config.options)

        path = ranks.from_leader(lambda: _default_out(source, config, resume) if out is None else Path(out))
        folder = cleanup.enter_context(closing(RunFolder(path)))
        seconds = (
            _resume(trainer, folder) if resume else ranks.from_leader(lambda: folder.create(config)) or 0
        )
        shown = cleanup.enter_context(ExitStack())
        watchers = [folder.log, *_monitors(trainer, path, progress, shown)] if ranks.leads else []
        _train_to_the_end(trainer, folder, watchers, seconds)
        shown.close()
        if not ranks.leads:
            return Run(path, trainer.steps, {})
        _draw(trainer, folder)
        return Run(path, trainer.steps, _evaluate(trainer, str(path), config.eval.final_deals, seed=0))


def _default_out(source: ConfigSource, config: Config, resume: bool) -> Path:
    if not isinstance(source, str | os.PathLike):
        return default_folder(find_game(config.game).name, resume)
    file = config_path(source)
    if resume and file.name == CONFIG_FILE and (file.parent / RESUME_FILE).exists():
        return file.parent
    return default_folder(file.stem, resume)


def _resume(trainer: Trainer, folder: RunFolder) -> float:
    """Go back to the last checkpoint, and return the seconds that it had taken to get there."""
    state, notes = trainer.ranks.from_leader(lambda: folder.reopen(trainer.config))
    try:
        if state:
            trainer.restore(state)
    except CardzooError:
        raise
    except (KeyError, ValueError, RuntimeError) as error:
        raise CardzooError(f"{folder.path / RESUME_FILE} does not fit the run's config: {error!r}") from error
    if trainer.ranks.leads:
        folder.write_config(trainer.config)
        folder.keep_metrics(trainer.updates)
        if trainer.updates:
            folder.save_policy(trainer.policy())  # the run may have died between the two files
    return float(notes.get("seconds", 0))


def _monitors(trainer: Trainer, path: Path, progress: bool, stack: ExitStack) -> list[monitors.Monitor]:
    shown = [monitors.tensorboard(path, trainer.steps)] if monitors.has_tensorboard() else []
    if progress:
        shown.append(monitors.progress_bar(path.name[:24], trainer.steps, trainer.config.total_steps))
    return [stack.enter_context(each) for each in shown]


def _train_to_the_end(
    trainer: Trainer, folder: RunFolder, watchers: list[monitors.Monitor], seconds: float
) -> None:
    config, ranks = trainer.config, trainer.ranks
    began = time.perf_counter() - seconds
    with stop_requests() as stop_requested:
        while not trainer.finished:
            steps_before, time_before = trainer.steps, time.perf_counter()
            row = trainer.advance()
            row["steps_per_second"] = (trainer.steps - steps_before) / (time.perf_counter() - time_before)
            if ranks.leads and (trainer.finished or trainer.just_passed(config.eval.every)):
                row |= _evaluation_metrics(trainer)
            row["seconds"] = time.perf_counter() - began
            for watcher in watchers:
                watcher(row)

            stopping = bool(ranks.max(stop_requested.is_set()))
            if stopping or trainer.finished or trainer.just_passed(config.checkpoint_every):
                state = trainer.snapshot()
                if ranks.leads:
                    folder.save_state(state, {"seconds": row["seconds"]})
                    folder.save_policy(trainer.policy())
            if stopping and not trainer.finished:
                if ranks.leads:
                    _draw(trainer, folder)
                raise Interrupted(
                    f"Stopped at {trainer.steps:,} steps. Go on with: cardzoo train {folder.path} --resume"
                )


def _evaluate(trainer: Trainer, name: str, deals: int, seed: int) -> dict[str, Evaluation]:
    policy, results = trainer.policy(), {}
    policy.name = name
    for opponent in trainer.config.eval.opponents:
        policy.reseed(agent_seed(seed, 0))  # as `cardzoo eval` does, so that it repeats these figures
        results[opponent] = evaluate(policy, opponent, deals=deals, seed=seed, **trainer.config.options)
    return results


def _evaluation_metrics(trainer: Trainer) -> dict[str, Any]:
    seed, metrics = derived_seed(trainer.config.seed, EVALUATION), {}
    for opponent, result in _evaluate(trainer, "policy", trainer.config.eval.deals, seed).items():
        figures = (result.mean_payoff, *result.ci95, result.win_rate)
        for key, figure in zip(("mean_payoff", "ci95_low", "ci95_high", "win_rate"), figures, strict=True):
            metrics[f"eval/{opponent}/{key}"] = figure
    return metrics


def _draw(trainer: Trainer, folder: RunFolder) -> None:
    title = f"{folder.path.name}: {trainer.game.id}, {trainer.collector.games.options}"
    write_whole(folder.path / "curves.png", draw_curves(read_metrics(folder.path), title))
