"""The bias, coverage and savings of `cardzoo rate`: `python -m benchmarks.rating PLAYER OPPONENT GAME`."""

import argparse

import numpy as np

import cardzoo
from cardzoo.evaluation.intervals import over_deals, payoff_scale
from cardzoo.training.config_files import parse_assignments

SAMPLE_SIZES, RESAMPLES = (10, 30, 100), 2000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rating")
    for name in ("player", "opponent", "game"):
        parser.add_argument(name)
    parser.add_argument("-o", "--option", action="append", default=[])
    parser.add_argument("--games", type=int, default=300)
    parser.add_argument("--deals", type=int, default=20_000, help="For the true mean.")
    parser.add_argument("--seed", type=int, default=2026)
    given = parser.parse_args()
    setting = {"game": given.game, "options": parse_assignments(given.option)}
    truth = cardzoo.evaluate(given.player, given.opponent, deals=given.deals, seed=given.seed, **setting)

    env = cardzoo.make(history=True, **setting)
    player = cardzoo.load_agent(given.player, seed=given.seed, **setting)
    opponent = cardzoo.load_agent(given.opponent, seed=given.seed + 1, **setting)
    seats, ratings = len(env.possible_agents), []
    env.reset(seed=given.seed + 1)
    for number in range(given.games):
        names = ["human" if seat == number % seats else "agent" for seat in range(seats)]
        while not any(env.terminations.values()):
            own_turn = names[env.possible_agents.index(env.agent_selection)] == "human"
            env.step((player if own_turn else opponent).act(**env.last()[0]))
        ratings.append(cardzoo.rate(env.record(players=names), opponent=opponent, seed=number))
        env.reset()

    rated, plain = np.array([[each.by_game[0], each.plain.mean] for each in ratings]).T
    scale, rng = payoff_scale(env.options, rated), np.random.default_rng(0)
    print(f"{given.player} against {given.opponent}, {given.games} games of {given.game} {given.option}")
    print(f"True {truth.estimate}; plain {over_deals(plain, scale)}; rated {over_deals(rated, scale)}")
    print(f"It needs {plain.var() / rated.var():.1f} times fewer games.")
    for size in SAMPLE_SIZES:
        intervals = [over_deals(rng.choice(rated, size), scale) for _ in range(RESAMPLES)]
        covered = np.mean([each.low <= rated.mean() <= each.high for each in intervals])
        print(f"Of {size} of these games drawn again, the interval covers their mean in {covered:.1%}.")


if __name__ == "__main__":
    main()
