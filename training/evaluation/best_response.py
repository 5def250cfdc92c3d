"""The exact exploitability of an agent: what a best response with perfect recall wins, over all deals."""

from dataclasses import dataclass, field

import numpy as np
from rich.console import Console
from rich.progress import track

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.simple import RandomAgent
from cardzoo.envs.base.errors import CardzooError
from cardzoo.envs.compiled.structs import Seat
from cardzoo.envs.core.engine import StateArray
from cardzoo.envs.core.game import Game
from cardzoo.envs.core.options import GameOptions
from cardzoo.envs.play.deals import Deals, chance_in_play, why_no_deals
from cardzoo.envs.play.drivers import Indices
from cardzoo.envs.play.state_batch import StateBatch
from cardzoo.training.evaluation.exact.response import Answers, Choices, ResponseAgent, respond
from cardzoo.training.evaluation.exact.tree import tree_of

MAX_DEALS = 2_000_000
MAX_NODES = 5_000_000_000
MAX_NODES_IN_A_PIECE = 30_000_000
_NODES_AT_ONCE = 500_000
_PROBES = 1000


@dataclass(frozen=True)
class BestResponse:
    by_seat: tuple[float, float]
    """The response's expected payoff in each seat, with the agent in the other."""
    _game: Game = field(repr=False)
    _choices: Choices = field(repr=False, compare=False)

    @property
    def exploitability(self) -> float:
        """The mean over the seats, which is half the NashConv. It is 0 at an equilibrium."""
        return sum(self.by_seat) / 2

    def as_agent(self) -> Agent:
        """The response, for either seat. It wants histories if the game has them."""
        return ResponseAgent("best response", self._game, self._choices)


def best_response(agent: Agent, game: Game, options: GameOptions, progress: bool = False) -> BestResponse:
    """An agent that has only `act` is taken to be deterministic."""
    if reason := why_no_exact(game, options):
        raise CardzooError(reason)
    if agent.game is not game:
        raise CardzooError(f"{agent.name} was loaded for {agent.game.id}, and can't play {game.id}.")
    deals, answers = Deals(game, options), Answers(agent)
    states, at_once = deals.lay_out(deals.all_packets()), _NODES_AT_ONCE / _nodes_per_deal(game, options)
    work = [(seat, rows) for seat in range(2) for rows in _pieces(game, states, seat, at_once)]
    values, found = [0.0, 0.0], []
    shown = track(work, "Best response", console=Console(stderr=True), transient=True) if progress else work
    for seat, rows in shown:
        value, choices = respond(answers, tree_of(game).roots(states.take(rows), seat, 1 / deals.count), seat)
        values[seat] += value
        found.append(choices)
    choices = Choices._make(map(np.concatenate, zip(*found, strict=True)))
    return BestResponse((values[0], values[1]), game, choices)


def why_no_exact(game: Game, options: GameOptions) -> str | None:
    """Why there is no exact best response in this game, or None if there is one."""
    if options.seats != 2:
        return f"The exact best response needs two seats, and this game of {game.id} has {options.seats}."
    if reason := why_no_deals(game, options):
        return reason
    too_large = f"With these options {game.id} is too large for the exact best response"
    deals = Deals(game, options)
    if deals.count > MAX_DEALS:
        return f"{too_large}: it has {deals.count:,} deals, and the limit is {MAX_DEALS:,}."
    try:
        per_deal = _nodes_per_deal(game, options)
    except CardzooError as error:
        return str(error)
    if per_deal * deals.count > MAX_NODES:
        return f"{too_large}: its tree has over {MAX_NODES:,} nodes."
    states = deals.lay_out(deals.all_packets())
    widest = max(len(rows) for seat in range(2) for rows in _pieces(game, states, seat, 1))
    if per_deal * widest > MAX_NODES_IN_A_PIECE:
        return f"{too_large}: over {MAX_NODES_IN_A_PIECE:,} nodes follow from what a seat sees at the deal."
    return None


def _pieces(game: Game, states: StateArray, responder: Seat, size: float) -> list[Indices]:
    """Rows of `states`, about `size` at a time. Deals that `responder` can't tell apart stay together."""
    recalled = tree_of(game).roots(states, responder, 0).recalled
    order = recalled.argsort(kind="stable")
    starts = np.unique(recalled[order], return_index=True)[1]
    return np.split(order, starts[np.unique(starts // size, return_index=True)[1]][1:])


def _nodes_per_deal(game: Game, options: GameOptions) -> float:
    """By random play: the numbers of choices along a path multiply to a level's width (Knuth, 1975)."""
    games, agent = StateBatch(game, options, _PROBES, 0), RandomAgent("random", game, options, 0)
    games.deal(games.all)
    generators, widths, nodes = games.states["rng"].copy(), np.ones(_PROBES), 1.0
    while len(rows := np.flatnonzero(games.legal)) and nodes <= MAX_NODES:
        observations, masks = games.observe(rows)
        widths[rows] *= masks.sum(axis=1)
        nodes += widths[rows].sum() / _PROBES
        games.step(rows, agent.choose(observations, masks))
        if (games.states["rng"] != generators).any():
            raise CardzooError(chance_in_play(game))
    return nodes
