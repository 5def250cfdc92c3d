"""How long the shipped agents think."""

import time
from statistics import mean

import cardzoo
from benchmarks.timing import GAMES, heading, row

AGENTS = ("ppo", "ppo-v1", "ppo-v2", "search", "search-v1", "search-v2")
MOVES = 200


def thinking_times(name: str, game: str) -> list[float]:
    """In seconds, for single moves with a choice, in games against itself."""
    env = cardzoo.make(game, history=True, **GAMES[game])
    agent, times = cardzoo.load_agent(name, game, seed=0, **GAMES[game]), list[float]()
    for seed in range(MOVES):
        env.reset(seed=seed)
        while not any(env.terminations.values()):
            seen, began = env.last()[0], time.perf_counter()
            action = agent.act(**seen)
            if seed and seen["action_mask"].sum() > 1:  # the first game compiles
                times.append(time.perf_counter() - began)
            env.step(action)
        if len(times) >= MOVES:
            break
    return times


def moves() -> None:
    heading("Mean milliseconds for a move with a choice", "agent", *GAMES)
    for name in AGENTS:
        row(name, *(f"{1000 * mean(thinking_times(name, game)):.1f}" for game in GAMES))
