"""What histories cost, and how quickly states are copied and sampled."""

from typing import Any

import numpy as np

import cardzoo
from benchmarks.environments import batch_env
from benchmarks.timing import GAMES, Work, heading, laps, paired_ratio, race, rate, ratio, row

SIZE = 1024
WORLDS = 64


def history() -> None:
    heading("Batch env, 1,024 games, with history() at every step", "game", "share of the plain speed")
    for game in GAMES:
        rates = laps({on: batch_env(game, SIZE, history=on) for on in (True, False)}, 21, 0.1)
        row(game, paired_ratio(rates[True], rates[False]))


def mid_deal(game: str) -> Any:
    """A batch whose games are at all stages of a deal."""
    batch = cardzoo.make_batch(game, SIZE, seed=0, history=True, **GAMES[game])
    agent, step = cardzoo.load_agent("rule", game, **GAMES[game]), batch.reset()
    for _ in range(200):
        step = batch.step(agent.act(step.observation, step.action_mask))
    return batch


def contestants(game: str) -> dict[str, Work]:
    batch, options = mid_deal(game), GAMES[game]
    states, rows = batch.states(), np.random.default_rng(0).integers(SIZE, size=SIZE)
    observations, histories = batch.observe().observation[:32], batch.history()[:32]
    actions = batch.observe().action_mask.argmax(axis=1)[rows]

    def sample(**given: Any) -> int:
        return len(cardzoo.sample_states(game, observations, worlds=WORLDS, seed=0, **given, **options))

    return {
        "copy": lambda: len(states[rows]),
        "copy and step": lambda: len(states[rows].step(actions).done),
        "sample_env": lambda: len(
            [cardzoo.sample_env(game, each, seed=0, **options) for each in observations]
        ),
        "sample": sample,
        "with history": lambda: sample(history=histories),
    }


def states() -> None:
    columns = ("copied", "stepped", "sample_env", "sample_states", "with a history")
    heading("States a second", "game", *columns)
    for game in GAMES:
        rates = race(contestants(game), seconds=0.1)
        stepped, one_by_one = 1 / (1 / rates["copy and step"] - 1 / rates["copy"]), rates["sample_env"]
        sampled = (
            f"{rate(rates[way])}, {ratio(rates[way], one_by_one)}" for way in ("sample", "with history")
        )
        row(game, rate(rates["copy"]), rate(stepped), rate(one_by_one), *sampled)
