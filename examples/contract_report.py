"""How often an agent declares each contract of three-player Schnapsen, and how often it makes it.

    python examples/contract_report.py AGENT [OPPONENT] [--deals N] [--seed S] [--no-bettler]

Each deal is played three times, with AGENT in each seat and OPPONENT in the other two.
"""

import argparse
import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import cardzoo

GAME = "dreierschnapsen"
SEATS = 3


class Outcomes(NamedTuple):
    """One entry a game."""

    contract: NDArray[np.int64]
    declared: NDArray[np.bool_]
    """Whether the agent was the declarer."""
    doubled: NDArray[np.bool_]
    payoff: NDArray[np.float64]
    """The agent's."""


def play(agent: Any, opponent: Any, seat: int, deals: int, seed: int, bettler: bool = True) -> Outcomes:
    """The first game at each table. The batch deals again by itself, and those games are ignored."""
    batch = cardzoo.make_batch(GAME, deals, seed=seed, history=True, bettler=bettler)
    layout, step = batch.observation_layout, batch.reset()
    outcomes = Outcomes(
        np.zeros(deals, np.int64), np.zeros(deals, bool), np.zeros(deals, bool), np.zeros(deals)
    )
    playing = np.ones(deals, np.bool_)
    while playing.any():
        actions = step.action_mask.argmax(axis=1)
        for player, rows in ((agent, step.player == seat), (opponent, step.player != seat)):
            if (rows := rows & playing).any():
                history = [batch.history()[rows]] if getattr(player, "wants_history", False) else []
                actions[rows] = player.act(step.observation[rows], step.action_mask[rows], *history)
        before, step = step, batch.step(actions)

        ended = playing & step.done
        seen = before.observation[ended]
        declarer = (before.player[ended] + seen[:, layout["declarer"]].argmax(axis=1)) % SEATS
        outcomes.contract[ended] = seen[:, layout["contract"]].argmax(axis=1)
        outcomes.declared[ended] = declarer == seat
        outcomes.doubled[ended] = seen[:, layout["doubled"]].any(axis=1)
        outcomes.payoff[ended] = step.rewards[ended, seat]
        playing &= ~ended
    return outcomes


def row(label: str, outcomes: Outcomes, chosen: NDArray[np.bool_]) -> str:
    start = f"{label:<24}{chosen.sum():>8}{chosen.mean():>9.2%}"
    if not chosen.any():
        return start
    payoffs = outcomes.payoff[chosen]
    return (
        f"{start}{(payoffs > 0).mean():>8.1%}{outcomes.doubled[chosen].mean():>9.1%}{payoffs.mean():>+9.2f}"
    )


def report(agent_name: str, opponent_name: str, deals: int, seed: int, bettler: bool = True) -> str:
    agent = cardzoo.load_agent(agent_name, GAME, seed=seed, bettler=bettler)
    opponent = cardzoo.load_agent(opponent_name, GAME, seed=seed + 1, bettler=bettler)
    by_seat = [play(agent, opponent, seat, deals, seed, bettler) for seat in range(SEATS)]
    outcomes = Outcomes(*map(np.concatenate, zip(*by_seat, strict=True)))

    contracts = [name[4:] for name in cardzoo.make(GAME).action_names if name.startswith("bid:")]
    return "\n".join(
        [
            f"{agent_name} ({agent.mode}) against two {opponent_name} ({opponent.mode}): "
            f"{deals:,} deals from each seat, seed {seed}",
            f"{'contract':<24}{'games':>8}{'share':>9}{'won':>8}{'doubled':>9}{'payoff':>9}",
            *(
                row(name, outcomes, outcomes.declared & (outcomes.contract == number))
                for number, name in enumerate(contracts)
            ),
            row("as the declarer", outcomes, outcomes.declared),
            row("as a defender", outcomes, ~outcomes.declared),
            row("all games", outcomes, np.ones_like(outcomes.declared)),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agent", help="a name such as rule, or a run folder")
    parser.add_argument("opponent", nargs="?", default="rule", help="the same; by default rule")
    parser.add_argument("--deals", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-bettler", action="store_true", help="play with the option bettler=false")
    given = parser.parse_args()
    if given.deals < 1:
        parser.error(f"--deals must be at least 1, not {given.deals}")
    try:
        print(report(given.agent, given.opponent, given.deals, given.seed, not given.no_bettler))
    except cardzoo.CardzooError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
