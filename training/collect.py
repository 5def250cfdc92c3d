"""`cardzoo.collect`: an agent's decisions as arrays, for a learner of your own."""

import math
from dataclasses import dataclass, fields
from typing import IO, Any

import numpy as np

from cardzoo.baselines.agent import Agent, drawn, turns
from cardzoo.baselines.custom import CustomAgent
from cardzoo.baselines.loading import as_agent, game_and_options
from cardzoo.baselines.search.beliefs import acts_only, likelihood_of
from cardzoo.envs.arrays import NONE, Array, Features, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.options import AnyOptions, takes_options
from cardzoo.envs.states import MAX_GAMES, StateBatch
from cardzoo.envs.validation import agent_seed, checked_seed, deal_streams

MAX_DECISIONS = 10_000_000
"""They take 14 GB or more."""
_GAMES_AT_ONCE = 2048


@dataclass(frozen=True, repr=False)
class Decisions:
    """A row for each of D decisions. Games are interleaved, and each one's rows are in the order of play."""

    observation: Features
    """[D, F] float32."""
    action_mask: Masks
    """[D, A] int8."""
    history: Histories | None
    """[D, T, 3] int8, or None for a game without histories."""
    action: Indices
    probabilities: Features | None
    """[D, A] float32, from which the action was drawn. None for an agent that doesn't know its own."""
    game: Indices
    """The number of the game, from 0."""
    seat: Indices
    payoff: Features
    """What that seat was paid at the end of that game."""
    next: Indices
    """The row of that seat's next decision in that game, or -1."""

    def __len__(self) -> int:
        return len(self.action)

    def __repr__(self) -> str:
        return f"<{len(self):,} decisions>"

    def write(self, file: IO[bytes]) -> None:
        """As an .npz file, without the arrays that are None."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self)}
        np.savez_compressed(file, **{name: array for name, array in arrays.items() if array is not None})


@takes_options
def collect(
    agent: Any,
    game: str | Game | None = None,
    *,
    games: int = 1000,
    seed: int = 0,
    opponent: Any = None,
    options: AnyOptions = None,
    **keywords: Any,
) -> Decisions:
    """Play `games` to their ends, and return each decision of `agent`, forced moves included.

    It plays every seat. With an `opponent` it has one, the next in each game, and the opponent's decisions
    are left out. Either is a name for `load_agent`, or an object with `act`.
    """
    if hasattr(agent, "as_agent"):
        raise CardzooError("collect takes an agent. For a module, pass module.as_agent().")
    entrants = [agent] if opponent is None else [agent, opponent]
    game, options = game_and_options(entrants, game, options)
    count, seed = whole_number("games", games, 1, MAX_GAMES), checked_seed(seed)
    own, *others = (
        as_agent(each, game, options, agent_seed(seed, role)) for role, each in enumerate(entrants)
    )
    streams, rows, played = deal_streams(seed, count), _Rows(), 0
    seatings = options.seats if others else 1
    for start in range(0, count, seatings * _GAMES_AT_ONCE):
        for seat in range(min(seatings, count - start)):
            numbers = np.arange(start + seat, min(start + seatings * _GAMES_AT_ONCE, count), seatings)
            batch = StateBatch(game, options, len(numbers), 0, history=game.load_engine().history is not None)
            batch.streams[:] = streams[numbers]
            players = [others[0] if others and each != seat else own for each in range(options.seats)]
            _play(batch, players, seat if others else None, numbers, rows)
            played += len(numbers)
            _require_within_limit(rows.count * count / played)
    if not rows.count:
        raise CardzooError(f"{own.name} was never on turn in these {count:,} games.")
    arrays: dict[str, Any] = {"history": None, "probabilities": None} | rows.arrays
    return Decisions(**arrays)


class _Rows:
    """Arrays that grow in place, so that memory is never needed twice."""

    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self.count = 0

    def add(self, **columns: Array | None) -> Indices:
        """Returns the new rows."""
        added = {name: column for name, column in columns.items() if column is not None}
        start, self.count = self.count, self.count + len(added["action"])
        _require_within_limit(self.count)
        for name, column in added.items():
            array = self.arrays.setdefault(name, np.empty(0, column.dtype))
            array.resize((self.count, *column.shape[1:]), refcheck=False)
            array[start:] = column
        return np.arange(start, self.count)


def _play(
    batch: StateBatch, players: list[Agent], own_seat: int | None, numbers: Indices, kept: _Rows
) -> None:
    batch.deal(batch.all)
    latest, first_row = np.full(batch.payoffs.shape, NONE), kept.count
    for agent, games in turns(batch, players, own_seat or 0):
        seats = batch.players[games]
        observations, masks, histories = batch.decision(games, batch.logs is not None)
        if own_seat is not None and seats[0] != own_seat:
            batch.step(games, agent.choose(observations, masks, histories))
            continue
        rows = kept.add(
            observation=observations,
            action_mask=masks,
            history=histories,
            **(choice := _choice(agent, observations, masks, histories)),
            game=numbers[games],
            seat=seats,
            payoff=np.zeros(len(games), np.float32),
            next=np.full(len(games), NONE),
        )
        earlier = latest[games, seats]
        kept.arrays["next"][earlier[earlier != NONE]] = rows[earlier != NONE]
        latest[games, seats] = rows
        batch.step(games, choice["action"])
    if kept.count > first_row:
        games, seats = (kept.arrays[name][first_row:] for name in ("game", "seat"))
        kept.arrays["payoff"][first_row:] = batch.payoffs[np.searchsorted(numbers, games), seats]


def _choice(agent: Agent, *decisions: Any) -> dict[str, Any]:
    """The actions, and any probabilities."""
    is_users = isinstance(agent, CustomAgent)
    if is_users:  # which may write into what it is given
        decisions = tuple(each if each is None else each.copy() for each in decisions)
    if acts_only(agent) or getattr(getattr(agent, "own", agent), "draws_its_moves", False):
        return {"action": agent.choose(*decisions)}
    chances = likelihood_of(agent).probabilities(*decisions)
    if is_users:
        return {"action": agent.choose(*decisions), "probabilities": chances}
    actions = drawn(chances, agent.rng.random(len(chances)))  # which spares asking it twice
    return {"action": actions, "probabilities": chances}


def _require_within_limit(decisions: float) -> None:
    if decisions > MAX_DECISIONS:
        raise CardzooError(
            f"These games would make about {math.ceil(decisions):,} decisions or more, "
            f"and the limit is {MAX_DECISIONS:,}. Collect fewer at a time, with another seed for each part."
        )
