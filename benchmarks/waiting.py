"""What a user waits for and has to make room for, measured on whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cardzoo
from benchmarks.timing import GAMES, heading, ratio, row
from cardzoo.baselines.neural.checkpoint import read_info
from cardzoo.training.config_files import load_config

CHECKPOINTS = 20
FIRST_STEP = """
import cardzoo
env = cardzoo.make({game!r})
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""


def seconds_to_run(*arguments: str, cache: str | None = None) -> float:
    environment = os.environ | ({"CARDZOO_CACHE_DIR": cache} if cache else {})
    began = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
    return time.perf_counter() - began


def start_up() -> None:
    heading(
        "Seconds to import, make an env and step it",
        "game",
        "first time",
        "after that",
        "import torch",
        "ratio",
    )
    for game in GAMES:
        code = FIRST_STEP.format(game=game)
        with tempfile.TemporaryDirectory() as cache:
            cold = seconds_to_run("-c", code, cache=cache)
            pairs = [
                (seconds_to_run("-c", code, cache=cache), seconds_to_run("-c", "import torch"))
                for _ in range(5)
            ]
        warm, torch = (statistics.median(each) for each in zip(*pairs, strict=True))
        row(game, f"{cold:.1f}", f"{warm:.2f}", f"{torch:.2f}", ratio(warm, torch))


def commands() -> None:
    heading("Seconds for a whole command", "command", "median", "least", "import torch")
    evaluate = ("-m", "cardzoo", "eval", "--game", "schnapsen", "--deals", "2")

    def first_search(name: str) -> float:
        with tempfile.TemporaryDirectory() as cache:
            seconds_to_run(*evaluate, "rule", "random", cache=cache)
            return seconds_to_run(*evaluate, name, "rule", cache=cache)

    timers = {"train schnapsen, to its first update, with everything compiled": _to_first_update}
    for name in ("search", "search-v1", "search-v2"):
        timers[f"first eval of {name}, with the engine compiled"] = partial(first_search, name)
    _to_first_update()
    for name, timer in timers.items():
        ours, torch = zip(*((timer(), seconds_to_run("-c", "import torch")) for _ in range(5)), strict=True)
        row(name, *(f"{each:.1f}" for each in (statistics.median(ours), min(ours), statistics.median(torch))))


def _to_first_update() -> float:
    with tempfile.TemporaryDirectory() as folder:
        began, metrics = time.perf_counter(), Path(folder, "metrics.jsonl")
        with start_training("schnapsen", folder) as process:
            while not (metrics.exists() and metrics.stat().st_size):
                if process.poll() is not None:
                    raise RuntimeError(f"The run failed with status {process.returncode}.")
                time.sleep(0.01)
            seconds = time.perf_counter() - began
            process.kill()
    return seconds


def start_training(
    config: str, folder: str, *overrides: str, cache: str | None = None
) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", "cardzoo", "train", config, "--out", folder, *overrides]
    environment = os.environ | ({"CARDZOO_CACHE_DIR": cache} if cache else {})
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """So far. Needs Linux's /proc."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def first_win() -> None:
    """From an empty kernel cache to the first checkpoint that beats `rule`, on one thread."""
    columns = (
        "config",
        "seed",
        "CPU seconds",
        "at the first checkpoint",
        "decisions",
        "payoff on fresh deals",
    )
    heading("Cold start to a policy that beats rule", *columns)
    for seed in (101, 102, 103):
        for config, every in (("schnapsen", 100_000), ("schnapsen_quick", 25_000)):
            row(config, seed, *_first_win(config, seed, every))


def _first_win(config: str, seed: int, every: int) -> tuple[str, ...]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as cache:
        overrides = (f"seed={seed}", f"checkpoint_every={every}", "threads=1")
        process, seconds = start_training(config, folder, *overrides, cache=cache), dict[Path, float]()
        while len(seconds) < CHECKPOINTS and process.poll() is None:
            for path in sorted(Path(folder).glob("checkpoints/step-*.safetensors")):
                seconds.setdefault(path, cpu_seconds(process))
            time.sleep(0.05)
        process.terminate()
        process.wait()
        for path, spent in seconds.items():
            if cardzoo.evaluate(path, "rule", deals=10_000, seed=seed).ci95[0] > 0:
                # The deals that picked the checkpoint flatter it, so report others.
                fresh = cardzoo.evaluate(path, "rule", deals=50_000, seed=seed + 1000)
                return (
                    f"{spent:.0f}",
                    f"{min(seconds.values()):.0f}",
                    f"{read_info(path).steps:,}",
                    str(fresh.estimate),
                )
    return f"not within {CHECKPOINTS * every:,} decisions", "", "", ""


def memory() -> None:
    """Resident memory through a run of ten times the default length. Needs Linux's /proc."""
    steps = 10 * load_config("schnapsen").total_steps
    samples = []
    with tempfile.TemporaryDirectory() as folder:
        process = start_training("schnapsen", folder, f"total_steps={steps}")
        while process.poll() is None:
            pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
            samples.append(pages * os.sysconf("SC_PAGE_SIZE") / 1e6)
            time.sleep(0.5)
    if process.returncode:
        raise RuntimeError(f"The run failed with status {process.returncode}.")
    tenth = len(samples) // 10
    medians = [statistics.median(samples[part * tenth : (part + 1) * tenth]) for part in (0, 1, 4, 9)]
    heading(f"Resident MB over {steps:,} decisions", "1st tenth", "2nd", "5th", "10th", "peak")
    row(*(f"{each:.0f}" for each in (*medians, max(samples))))
