"""The envs' speed. A decision is a random legal action, with the full observation and mask built for it."""

import os
import random
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from statistics import median
from typing import Any

import gymnasium
import numpy as np

import cardzoo
from benchmarks import peers
from benchmarks.timing import GAMES, Work, heading, laps, paired_ratio, race, rate, ratio, row
from cardzoo.envs import states
from cardzoo.envs.game import find_game
from cardzoo.envs.kernels.threads import run_split
from cardzoo.envs.states import StateBatch

SHORT_ROUND = 0.1
"""Seconds. A shared host's speed holds for about one."""


def batch_env(game: str, size: int, threads: int = 1, history: bool = False) -> Work:
    env = cardzoo.make_batch(game, size, seed=0, threads=threads, history=history, **GAMES[game])
    agent = cardzoo.load_agent("random", game, seed=0, **GAMES[game])
    step = env.reset()

    def advance() -> int:
        nonlocal step
        step = env.step(agent.act(step.observation, step.action_mask))
        if history:
            env.history()
        return size

    return advance


def output_arrays(game: str, size: int) -> Work:
    """The batch env's limit: filling the arrays that a step returns."""
    env = cardzoo.make_batch(game, size, **GAMES[game])
    steps = cycle([env.reset(), env.reset()])  # a user still holds the last step while the next is written

    def fill() -> int:
        for array in next(steps):
            array.view(np.uint8).fill(1)
        return size

    return fill


def aec_env(env: Any) -> Work:
    env.reset(seed=0)

    def play_a_game() -> int:
        decisions = 0
        env.reset()
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(random.choice(observation["action_mask"].nonzero()[0]))
                decisions += 1
        return decisions

    return play_a_game


def vu_playouts() -> Work:
    game = find_game("schnapsen")
    games = StateBatch(game, game.parse_options({"rules": "vu"}), 1024, seed=0)

    def play_deals() -> int:
        games.deal(games.all)
        games.drivers.play_out(games.states, games.payoffs)
        return len(games.all)

    return play_deals


def vector_env(game: str, native: bool, size: int = 1024) -> Work:
    name, settings = f"cardzoo/{game}-v0", {"opponent": "rule", **GAMES[game]}
    envs: Any
    if native:
        envs = gymnasium.make_vec(name, size, **settings)
    else:
        makers = [partial(gymnasium.make, name, **settings)] * size
        envs = gymnasium.vector.SyncVectorEnv(makers, autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP)
    agent = cardzoo.load_agent("random", game, seed=0, **GAMES[game])
    observations, infos = envs.reset(seed=0)

    def advance() -> int:
        nonlocal observations, infos
        observations, _, _, _, infos = envs.step(agent.act(observations, infos["action_mask"]))
        return size

    return advance


def beside_pgx() -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # before JAX starts its threads, which inherit it
    try:
        rates = laps(
            {game: batch_env(game, 1024) for game in GAMES} | {"pgx": peers.pgx_leduc(1024)}, 21, SHORT_ROUND
        )
    finally:
        os.sched_setaffinity(0, cores)
    heading("Batch env, 1,024 games, one core", "game", "decisions/s", "Pgx's Leduc hold'em", "ratio")
    for game in GAMES:
        row(
            game,
            rate(median(rates[game])),
            rate(median(rates["pgx"])),
            paired_ratio(rates[game], rates["pgx"]),
        )


def batch() -> None:
    contestants = {game: batch_env(game, 1024) for game in GAMES}
    limits = {f"{game} limit": output_arrays(game, 1024) for game in GAMES}
    rates = race(contestants | limits | {"skat": peers.open_spiel_skat()})
    columns = ("game", "decisions/s", "OpenSpiel's Skat", "ratio", "only writing the arrays", "share of that")
    heading("Batch env, 1,024 games, one thread", *columns)
    for game in GAMES:
        ours, skat, limit = rates[game], rates["skat"], rates[f"{game} limit"]
        row(game, rate(ours), rate(skat), ratio(ours, skat), rate(limit), f"{ours / limit:.2f}")


def side_by_side(game: str, size: int, pool: ThreadPoolExecutor) -> Work:
    """What the machine gives two threads: an env and an agent for each, with nothing to wait for."""

    def for_a_while(work: Work) -> int:
        decisions, until = 0, time.perf_counter() + SHORT_ROUND
        while time.perf_counter() < until:
            decisions += work()
        return decisions

    envs = [batch_env(game, size) for _ in range(2)]
    return lambda: sum(pool.map(for_a_while, envs))


def threads() -> None:
    heading("Batch env, 16,384 games", "game", "two threads", "one thread", "ratio", "two separate envs")
    with ThreadPoolExecutor(2) as pool:
        makers: dict[str, Callable[[str, int], Work]] = {
            "one": batch_env,
            "two": partial(batch_env, threads=2),
            "apart": partial(side_by_side, pool=pool),
        }
        contestants = {(game, way): make(game, 16384) for game in GAMES for way, make in makers.items()}
        rates = laps(contestants, 150, SHORT_ROUND)
    for game in GAMES:
        one, two, apart = (rates[game, way] for way in makers)
        row(game, rate(median(two)), rate(median(one)), paired_ratio(two, one), paired_ratio(apart, one))


def on_a_plain_pool(game: str, size: int, pool: ThreadPoolExecutor) -> Work:
    """Two threads, each of which is woken for its half of every step."""

    def in_halves(work: Any, arguments: tuple[Any, ...], rows: int, threads: int) -> None:
        list(pool.map(lambda half: work(rows * half // 2, rows * (half + 1) // 2, *arguments), range(2)))

    advance = batch_env(game, size, threads=2)

    def advance_on_the_pool() -> int:
        states.run_split = in_halves
        try:
            return advance()
        finally:
            states.run_split = run_split

    return advance_on_the_pool


def spinning() -> None:
    sizes = (1024, 16384)
    heading(
        "Two spinning threads, times ThreadPoolExecutor.map", "game", *(f"{size:,} games" for size in sizes)
    )
    with ThreadPoolExecutor(2) as pool:
        for game in GAMES:
            pairs = (
                {"ours": batch_env(game, size, 2), "pool": on_a_plain_pool(game, size, pool)}
                for size in sizes
            )
            row(game, *(paired_ratio(*laps(pair, 21, SHORT_ROUND).values()) for pair in pairs))


def scaling() -> None:
    sizes = (1024, 4096, 16384, 100_000)
    heading(
        "Nanoseconds a decision (of which writing the arrays)", "game", *(f"{size:,} games" for size in sizes)
    )
    for game in GAMES:
        contestants = {
            (size, make): make(game, size) for size in sizes for make in (batch_env, output_arrays)
        }
        cost = {key: 1e9 / each for key, each in race(contestants, rounds=21, seconds=SHORT_ROUND).items()}
        row(game, *(f"{cost[size, batch_env]:.0f} ({cost[size, output_arrays]:.0f})" for size in sizes))


def aec() -> None:
    contestants = {game: aec_env(cardzoo.make(game, **options)) for game, options in GAMES.items()}
    rates = race(contestants | {"leduc": aec_env(peers.leduc_holdem())})
    heading("AEC loop", "game", "decisions/s", "PettingZoo's Leduc hold'em", "ratio")
    for game in GAMES:
        row(game, rate(rates[game]), rate(rates["leduc"]), ratio(rates[game], rates["leduc"]))


def playouts() -> None:
    # In deals, since a marriage is two actions here and one there.
    ours, theirs = race({"ours": vu_playouts(), "theirs": peers.vu_engine()}).values()
    heading("Random playouts", "game", "deals/s", "the VU engine", "ratio")
    row("schnapsen, vu", rate(ours), rate(theirs), ratio(ours, theirs))


def vector() -> None:
    heading("Gymnasium vector env, 1,024 games, against rule", "game", "native", "SyncVectorEnv", "ratio")
    for game in GAMES:
        rates = race({native: vector_env(game, native) for native in (True, False)}, rounds=7)
        row(game, rate(rates[True]), rate(rates[False]), ratio(rates[True], rates[False]))
