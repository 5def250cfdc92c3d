"""OpenSpiel's own algorithms on our games: `python -m benchmarks.openspiel [CHECK ...]`."""

import argparse

import numpy as np
from open_spiel.python.algorithms.best_response import BestResponsePolicy
from open_spiel.python.algorithms.external_sampling_mccfr import ExternalSamplingSolver

import cardzoo
from benchmarks.timing import heading, row
from cardzoo.baselines.openspiel import AgentPolicy, OpenSpielAgent, ismcts
from cardzoo.envs.openspiel import to_openspiel
from cardzoo.envs.openspiel_game import SpielState
from cardzoo.evaluation.best_response import best_response

SEED = 2026
ITERATIONS = 1000


def ismcts_against_random(rules: str) -> None:
    agent = ismcts("schnapsen", seed=SEED, simulations=20, cards=10, rules=rules)
    result = cardzoo.evaluate(agent, "random", "schnapsen", deals=60, seed=SEED, cards=10, rules=rules)
    heading("ISMCTS against random, 20 simulations, 10 cards", "Rules", "Mean payoff", "95% interval")
    row(rules, f"{result.mean_payoff:+.2f}", "{:+.2f} to {:+.2f}".format(*result.ci95))


def mccfr(rules: str) -> None:
    np.random.seed(SEED)  # the solver draws from the global generator
    game = to_openspiel("schnapsen", cards=8, rules=rules)
    solver = ExternalSamplingSolver(game)
    for _ in range(ITERATIONS):
        solver.iteration()
    uniform = cardzoo.load_agent("random", "schnapsen")  # where the solver starts
    heading(f"External-sampling MCCFR, 8 cards, {rules}", "Iterations", "Exploitability")
    for done, agent in ((0, uniform), (ITERATIONS, OpenSpielAgent(game, solver.average_policy(), seed=SEED))):
        row(f"{done:,}", f"{best_response(agent, game.game, game.options).exploitability:.3f}")


class PrunedPolicy(AgentPolicy):
    """Leaves out the actions that it never takes, which OpenSpiel would otherwise follow too."""

    def action_probabilities(self, state: SpielState, player_id: int | None = None) -> dict[int, float]:
        return {action: p for action, p in super().action_probabilities(state, player_id).items() if p}


def best_responses(rules: str) -> None:
    game = to_openspiel("schnapsen", cards=8, rules=rules)
    policy = PrunedPolicy(game, "rule")
    heading(f"Best response to rule, 8 cards, {rules}", "Seat", "OpenSpiel", "cardzoo", "Difference")
    for seat, ours in enumerate(best_response(policy.agent, game.game, game.options).by_seat):
        theirs = BestResponsePolicy(game, seat, policy).value(game.new_initial_state())
        row(seat, f"{theirs:.9f}", f"{ours:.9f}", f"{abs(theirs - ours):.0e}")


CHECKS = {"ismcts": ismcts_against_random, "mccfr": mccfr, "best-response": best_responses}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.openspiel")
    parser.add_argument("checks", nargs="*", help=f"any of: {', '.join(CHECKS)}. By default all.")
    parser.add_argument("--rules", choices=("house", "standard", "vu"), default="vu")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.checks if name not in CHECKS]:
        parser.error(f"unknown: {', '.join(unknown)}. Choose from: {', '.join(CHECKS)}")
    for name in arguments.checks or CHECKS:
        CHECKS[name](arguments.rules)


if __name__ == "__main__":
    main()
