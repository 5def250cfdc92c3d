"""A training run from its config to its final evaluation."""

import logging
import os
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from cardzoo.baselines.loading import UnknownAgentError, load_agent
from cardzoo.baselines.neural.isolation import isolated, torch_threads
from cardzoo.baselines.neural.policy import Policy, checked_size, network_shapes
from cardzoo.envs.errors import CardzooError, brief, errors_prefixed, whole_number
from cardzoo.envs.files import user_path
from cardzoo.envs.game import find_game
from cardzoo.envs.validation import agent_seed, derived_seed
from cardzoo.evaluation.best_response import best_response, why_no_exact
from cardzoo.evaluation.evaluate import MAX_DEALS, Evaluation, evaluate
from cardzoo.training import monitors
from cardzoo.training.config import Config
from cardzoo.training.config_files import (
    CONFIG_FILE,
    RESUME_FILE,
    ConfigSource,
    Overrides,
    code_in,
    config_path,
    differences,
    load_config,
    naming,
    overrides_naming_code,
    run_named_by,
)
from cardzoo.training.distributed import Ranks, join_ranks
from cardzoo.training.interruption import Interrupted, stop_requests
from cardzoo.training.monitors import draw_curves
from cardzoo.training.resume import restore
from cardzoo.training.run_folder import CHECKPOINTS, CURVES_FILE, RunFolder, default_folder, write_atomically
from cardzoo.training.trainer import EVALUATION, DivergedError, Trainer

FINAL_SEED = 2**32 - 1
"""Of every run's last evaluation. It is not `eval`'s default, which so measures a chosen run afresh."""
_GPU_TIME_FOR_EVALUATING = 0.2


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
    on_update: Callable[[dict[str, float]], object] | None = None,
) -> Run:
    """Train PPO as `config` says: a shipped config's name, a file, a run folder or a mapping.

    `overrides` are `"ppo.epochs=2"` strings or a mapping of such keys. `out` is the run folder, by default
    a new one in `runs/`. With `resume`, the run in it goes on exactly as if it had never stopped.
    `on_update` gets each row of metrics. If it raises, the run saves its state before the error goes on.
    """
    source, config = config, load_config(config, overrides)
    path = None if out is None else user_path(out, "out")
    if on_update is not None and not callable(on_update):
        raise CardzooError(f"on_update is a function that takes a row of metrics, not {brief(on_update)}.")
    with torch_threads(config.threads):
        return _run(source, config, path, resume, progress, monitors.Callback(on_update))


@isolated
def _run(
    source: ConfigSource,
    config: Config,
    out: Path | None,
    resume: bool,
    progress: bool,
    callback: monitors.Callback,
) -> Run:
    with join_ranks(config.device, config.rank_timeout) as ranks, _gpu_memory(), ExitStack() as cleanup:
        with naming(source):
            _require_exact_if_asked(config)
            trainer = checked_trainer(config, ranks, resume=resume)

        with stop_requests() as stop_requested:
            path = ranks.from_leader(lambda: out or _default_out(source, config, resume))
            folder = cleanup.enter_context(closing(RunFolder(path)))
            if not resume:
                ranks.from_leader(lambda: folder.create(config))
            seconds = _resume(trainer, folder) if resume else 0
            with ExitStack() as shown:
                watchers = _monitors(trainer, folder, progress, shown) + [callback.show] * ranks.leads
                _train(
                    trainer, folder, watchers, seconds, lambda: stop_requested() or callback.error is not None
                )
            if ranks.leads:
                _draw(trainer, folder)
        if callback.error is not None:
            callback.error.add_note(f"The run is saved. Go on with: {_resume_command(trainer, path)}")
            raise callback.error
        if not trainer.finished or stop_requested():
            raise Interrupted(
                f"Stopped at {trainer.steps:,} steps. Go on with: {_resume_command(trainer, path)}"
            )
        final = _evaluate(trainer, str(path), config.eval.final_deals, FINAL_SEED) if ranks.leads else {}
        if ranks.leads:
            folder.save_evaluations({opponent: each.to_dict() for opponent, each in final.items()})
        return Run(path, trainer.steps, final)


def checked_trainer(config: Config, ranks: Ranks, *, resume: bool = False) -> Trainer:
    """To `resume`, `start_from` is left unread: it may have moved since the run began."""
    _require_one_config(config, ranks)
    whole_number("eval.deals", config.eval.deals, 2, MAX_DEALS)
    whole_number("eval.final_deals", config.eval.final_deals, 2, MAX_DEALS)
    if config.network.factory is None:
        checked_size(network_shapes(find_game(config.game), config.network))
    try:
        trainer = Trainer(config, ranks)
    except UnknownAgentError as error:
        raise CardzooError(f"Bad config key 'opponents': {error}") from None
    if not resume:
        load_start_from(trainer)
    if config.network.factory is not None:
        checked_size({name: each.shape for name, each in trainer.network.state_dict().items()})
    for name in config.eval.opponents:
        with errors_prefixed("Bad config key 'eval.opponents'"), trainer.seeded(0):
            load_agent(name, trainer.game, seed=0, options=trainer.options)
    return trainer


def load_start_from(trainer: Trainer) -> None:
    if trainer.config.start_from is not None:
        try:
            trainer.start_from(trainer.config.start_from)
        except UnknownAgentError as error:
            raise CardzooError(f"Bad config key 'start_from': {error}") from None


def _require_one_config(config: Config, ranks: Ranks) -> None:
    if ranks.count > 1:
        changes = differences(ranks.from_leader(config.resolved), config, free=("device", "threads"))
        if ranks.max(len(changes)):
            found = f" From rank 0 to rank {ranks.rank}, {'; '.join(changes)}." if changes else ""
            raise CardzooError(f"The ranks were not all given the same config.{found}")


def _require_exact_if_asked(config: Config) -> None:
    game = find_game(config.game)
    if config.eval.exploitability and (reason := why_no_exact(game, game.parse_options(config.options))):
        raise CardzooError(f"Bad config key 'eval.exploitability': {reason}")


def _default_out(source: ConfigSource, config: Config, resume: bool) -> Path:
    if resume and (run := run_named_by(source)) is not None:
        return run
    name = find_game(config.game).name
    if isinstance(source, str | os.PathLike):
        file = config_path(source)
        name = (file.resolve().parent.name if file.name == CONFIG_FILE else file.stem) or name
    return default_folder(name, resume)


def _resume_command(trainer: Trainer, path: Path) -> str:
    folder = str(path) if len(path.parts) > 1 else f"./{path}"  # a bare name may be a shipped config's
    code = overrides_naming_code(trainer.config.resolved())
    command = " ".join(["cardzoo train", shlex.quote(folder), "--resume", *code])
    return command if trainer.ranks.count == 1 else f"torchrun as before, and -m {command}"


def _resume(trainer: Trainer, folder: RunFolder) -> float:
    """Go back to the last checkpoint, and return the seconds that it had taken to get there."""
    saved = trainer.ranks.from_leader(lambda: folder.reopen(trainer.config))
    if saved is None:
        load_start_from(trainer)
    else:
        restore(trainer, saved.state, folder.path / RESUME_FILE)
        planned = (saved.notes.config or {}).get("total_steps", 0)
        if trainer.config.total_steps < min(planned, trainer.steps):
            raise CardzooError(
                f"The run in {folder.path} has made {trainer.steps:,} steps, so total_steps can't be lowered "
                f"to {trainer.config.total_steps:,}. Its earlier policies are in {CHECKPOINTS}/."
            )
    if trainer.ranks.leads:
        folder.go_back_to(trainer.updates)
        folder.write_config(trainer.config)
        if saved is not None:
            folder.save_policy(trainer.policy())  # the run may have died between the files
    return 0 if saved is None else saved.notes.seconds


def _monitors(
    trainer: Trainer, folder: RunFolder, progress: bool, stack: ExitStack
) -> list[monitors.Monitor]:
    if not trainer.ranks.leads:
        return []
    shown: list[monitors.Monitor] = [folder.log]
    if monitors.has_tensorboard():
        shown.append(monitors.tensorboard(folder.path, trainer.steps))
    if progress:
        bar = monitors.progress_bar(folder.path.name[:24], trainer.steps, trainer.config.total_steps)
        shown.append(stack.enter_context(bar))
    return shown


def _train(
    trainer: Trainer,
    folder: RunFolder,
    watchers: list[monitors.Monitor],
    seconds: float,
    stop_requested: Callable[[], bool],
) -> None:
    """Until the run is finished or any rank is asked to stop. Either way its state is saved."""
    config, ranks = trainer.config, trainer.ranks
    began, stopping, has_checkpoint = time.perf_counter() - seconds, False, trainer.updates > 0
    training_time = evaluating_time = 0.0
    while not (trainer.finished or stopping):
        steps_before, time_before = trainer.steps, time.perf_counter()
        with _explaining_failures(has_checkpoint):
            row = trainer.advance()
        time_after = time.perf_counter()
        row["steps_per_second"] = (trainer.steps - steps_before) / (time_after - time_before)
        training_time += time_after - time_before
        # A GPU passes `eval.every` many times a second, and would do little else.
        has_time = ranks.device.type == "cpu" or evaluating_time <= _GPU_TIME_FOR_EVALUATING * training_time
        if ranks.leads and (trainer.finished or (has_time and trainer.just_passed(config.eval.every))):
            row |= _evaluation_metrics(trainer)
            evaluating_time += time.perf_counter() - time_after
        row["seconds"] = time.perf_counter() - began
        for watcher in watchers:
            watcher(row)

        stopping = bool(ranks.max(stop_requested()))
        if stopping or trainer.finished or trainer.just_passed(config.checkpoint_every):
            state = trainer.snapshot()
            if ranks.leads:
                with _explaining_failures(has_checkpoint):
                    _require_finite(state, trainer.updates)
                folder.save_state(state, config, row["seconds"])
                folder.save_policy(trainer.policy())
            has_checkpoint = True


@contextmanager
def _explaining_failures(has_checkpoint: bool) -> Iterator[None]:
    try:
        yield
    except DivergedError as error:
        kept = "The last checkpoint is kept." if has_checkpoint else "No checkpoint had been saved yet."
        raise CardzooError(f"{error} {kept}") from None


@contextmanager
def _gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError as error:
        raise CardzooError(
            "The GPU is out of memory. Lower ppo.batch_size, ppo.minibatch_size or the network's size."
        ) from error


def _require_finite(state: dict[str, torch.Tensor], update: int) -> None:
    """The trainer watches the loss and the weights, but a network's buffers can diverge first."""
    for name, tensor in state.items():
        if name.startswith("policy/") and not tensor.isfinite().all():
            raise DivergedError(f"Training diverged in update {update}: {name} became NaN or infinite.")


def _evaluate(trainer: Trainer, name: str, deals: int, seed: int) -> dict[str, Evaluation]:
    policy, results = trainer.policy().to(trainer.ranks.device), {}
    policy.name = name
    for opponent in trainer.config.eval.opponents:
        policy.reseed(agent_seed(seed, 0))  # as `cardzoo eval` does, so its `--seed` repeats the figures
        with trainer.seeded(seed):
            other = _on_the_runs_device(opponent, trainer, agent_seed(seed, 1))
            results[opponent] = evaluate(
                policy, other, trainer.game, deals=deals, seed=seed, options=trainer.options
            )
    return results


def _on_the_runs_device(name: str, trainer: Trainer, seed: int) -> Policy | str:
    """Only a network can move. Any other agent stays a name, so that it is loaded as in `cardzoo eval`."""
    agent = None if code_in(name) else load_agent(name, trainer.game, seed=seed, options=trainer.options)
    return agent.to(trainer.ranks.device) if isinstance(agent, Policy) else name


def _evaluation_metrics(trainer: Trainer) -> dict[str, Any]:
    seed, metrics = derived_seed(trainer.config.seed, EVALUATION), {}
    for opponent, result in _evaluate(trainer, "policy", trainer.config.eval.deals, seed).items():
        figures = (result.mean_payoff, *result.ci95, result.win_rate)
        for key, figure in zip(("mean_payoff", "ci95_low", "ci95_high", "win_rate"), figures, strict=True):
            metrics[f"eval/{opponent}/{key}"] = figure
    if trainer.config.eval.exploitability:
        with trainer.seeded(seed):
            response = best_response(trainer.policy(), trainer.game, trainer.options)
        metrics["eval/exploitability"] = response.exploitability
    return metrics


def _draw(trainer: Trainer, folder: RunFolder) -> None:
    title = f"{folder.path.name}: {trainer.game.id}, {trainer.options}"
    try:
        picture = draw_curves(folder.rows(), title.replace("$", r"\$"))  # or matplotlib sees a formula
    except (ValueError, TypeError) as error:  # such as from edited rows, which must not cost the evaluation
        logging.getLogger("cardzoo").warning("Could not draw %s: %s", folder.path / CURVES_FILE, error)
    else:
        write_atomically(folder.path / CURVES_FILE, picture)
