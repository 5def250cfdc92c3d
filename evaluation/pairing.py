"""Duplicate deals: each is played once with the agent in each seat, and the opponent in all the others."""

import itertools
import logging
import math
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from cardzoo.baselines.agent import FORFEIT, Agent, Fault, turns
from cardzoo.baselines.custom import CustomAgent, FactoryAgent, one_line
from cardzoo.baselines.loading import is_name
from cardzoo.baselines.neural.checkpoint import is_network
from cardzoo.baselines.simple import RandomAgent, RuleAgent
from cardzoo.envs.arrays import Flags, Floats, Indices, Rewards
from cardzoo.envs.episode import Episode, EpisodeBatch
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch
from cardzoo.envs.validation import agent_seed, deal_streams, forfeit_payoffs
from cardzoo.evaluation.intervals import Estimate, over_deals, payoff_scale
from cardzoo.evaluation.record_folder import RecordFolder

AGENT, OPPONENT = ROLES = range(2)
_SMALLEST_ROUND, _LARGEST_ROUND = 16, 4096
_FEWEST_DEALS_FOR_PRECISION = 32
"""Fewer can look alike by chance, and so end the games too soon."""
LONG_WAIT_SECONDS = 10.0

Judge = Callable[[StateBatch, Indices, Indices, slice], None]
"""Given the opponent's actions before they are taken: the games, those on turn, the actions, the deals."""


class Faults(NamedTuple):
    games: int = 0
    """How many an agent has forfeited."""
    first: str | None = None
    """The message of its first fault."""

    def __str__(self) -> str:
        return f"forfeited {self.games:,} game{'s' * (self.games != 1)}" + (
            f". Its first fault: {one_line(self.first)}" if self.first else "."
        )

    def plus(self, later: "Faults") -> "Faults":
        return Faults(self.games + later.games, self.first or later.first)


def for_each_seat(agent: Agent, given: Any, seed: int) -> Iterator[Agent]:
    """A factory that was `given` by name makes a new one each time, so that none sees two hands of a deal."""
    yield agent
    for number in itertools.count():
        if is_name(given) and isinstance(agent, FactoryAgent):
            agent = agent.made_again(agent_seed(seed, number))
        yield agent


class Pairing:
    """The games of one agent against one opponent, as far as they have been played.

    A round's games are played side by side. Only whole rounds count, or short games would weigh more.
    """

    def __init__(
        self,
        players: Iterable[Agent | Iterator[Agent]],
        game: Game,
        options: GameOptions,
        seed: int,
        *,
        names: Sequence[str] = (),
        forfeits: bool = False,
        records: RecordFolder | None = None,
        judge: Judge | None = None,
    ) -> None:
        """`players` are the agent and the opponent. An iterator gives one for each seat of each seating."""
        self.game, self.options, self.seed = game, options, seed
        self._forfeits, self._records, self._judge = forfeits, records, judge
        supplies = [itertools.repeat(each) if isinstance(each, Agent) else each for each in players]
        seats = range(options.seats)
        self._seatings = [[next(supplies[seat != own]) for seat in seats] for own in seats]
        self._roles = {
            agent: int(seat != own) for own in seats for seat, agent in enumerate(self._seatings[own])
        }
        self.players = self._seatings[0][:2]
        """The first of each role."""
        self.names = [one_line(name) for name in names or (each.name for each in self.players)]
        self._earlier_tallies = {agent: tallies_of(agent) for agent in self._roles}
        self._is_quick = all(map(_is_quick, self._roles))
        self._rounds: list[Floats] = []
        self._streams = deal_streams(seed, 0)
        self._question: tuple[int, Indices] | None = None
        self.deals = self.games_begun = 0
        self.faults = [Faults(), Faults()]
        """By role."""
        if records and (first := records.first_game):  # before any new game joins records that aren't ours
            deal, seat = first
            records.actions(deal, seat, Episode.dealt(game, options, int(deal_streams(seed, deal + 1)[deal])))

    @property
    def payoffs(self) -> Floats:
        """The agent's, [deal, seat]."""
        return np.concatenate([np.empty((0, self.options.seats)), *self._rounds])

    @property
    def estimate(self) -> Estimate:
        payoffs = self.payoffs
        return over_deals(payoffs.mean(axis=1), payoff_scale(self.options, payoffs))

    @property
    def waiting_for(self) -> int | None:
        """The role that has been asked for moves, and has not answered."""
        return None if self._question is None else self._question[0]

    def tallies(self, role: int) -> Counter[str]:
        """By how much its agents' tallies have grown. Several may share one counter."""
        distinct = {id(each.tallies): each for each in self._roles if self._roles[each] == role}
        return sum((tallies_of(each) - self._earlier_tallies[each] for each in distinct.values()), Counter())

    def play(self, deals: int, precision: float | None = None) -> None:
        """So many deals, or with a `precision`, fewer once both ends of the interval are that near."""
        has_users_code = any(isinstance(each, CustomAgent) for each in self._roles)
        with self._naming_long_waits() if has_users_code else nullcontext():
            self._play_up_to(deals if precision is None else min(deals, _FEWEST_DEALS_FOR_PRECISION))
            while precision and self.deals < deals and (margin := self.estimate.margin) > precision:
                lacking = self.deals * (min(margin / precision, 2) ** 2 - 1)
                more = max(min(math.ceil(lacking), self.deals // 4), _SMALLEST_ROUND)
                self._play_up_to(min(self.deals + more, deals))

    def _play_up_to(self, deals: int) -> None:
        """Slow agents get small rounds, so that a stop loses a fifth of their work at most."""
        if len(self._streams) < deals:
            self._streams = deal_streams(self.seed, deals)
        while self.deals < deals:
            size = _LARGEST_ROUND if self._is_quick else max(self.deals // 4, _SMALLEST_ROUND)
            chunk = slice(self.deals, min(self.deals + min(size, _LARGEST_ROUND), deals))
            # One seating at a time, so that no batch shows an agent two sides of one deal.
            payoffs = [self._play_round(chunk, seat) for seat in range(self.options.seats)]
            self._rounds.append(np.stack(payoffs, axis=1, dtype=np.float64))
            self.deals = chunk.stop

    def _play_round(self, chunk: slice, seat: int) -> Rewards:
        players, streams = self._seatings[seat], self._streams[chunk]
        kind = EpisodeBatch if self._records else StateBatch
        games = kind(self.game, self.options, len(streams), 0, history=any(p.wants_history for p in players))
        games.streams[:] = streams
        games.deal(games.all)
        self.games_begun += len(streams)
        recorded = self._recorded(games, chunk.start, seat)
        for player, rows in turns(games, players, seat):
            role = int(games.players[rows[0]] != seat)
            actions = self._replayed(player, role, games, rows, recorded)
            playing = self._forfeit(games, rows, actions, role) if self._forfeits else slice(None)
            if self._judge and role == OPPONENT:
                self._judge(games, rows, games.checked(rows, actions), chunk)
            games.step(rows[playing], actions[playing])
            if self._records and isinstance(games, EpisodeBatch):
                for row in set(rows[games.legal[rows] == 0].tolist()) - recorded.keys():
                    self._records.add(chunk.start + row, seat, games.episode(row))
        return games.payoffs[:, seat]

    def _recorded(self, games: StateBatch, first_deal: int, seat: int) -> dict[int, Iterator[int]]:
        """The actions of those games that were finished before, by row."""
        if not (self._records and isinstance(games, EpisodeBatch)):
            return {}
        rows = range(len(games.all))
        found = {row: self._records.actions(first_deal + row, seat, games.episode(row)) for row in rows}
        if not self._forfeits and any(actions and actions[-1] == FORFEIT for actions in found.values()):
            raise CardzooError(f"{self._records.path} has forfeited games: go on with --on-fault forfeit.")
        return {row: iter(actions) for row, actions in found.items() if actions is not None}

    def _replayed(
        self, player: Agent, role: int, games: StateBatch, rows: Indices, recorded: dict[int, Iterator[int]]
    ) -> Indices:
        """A quick agent is asked about recorded games too, so that it draws the same numbers for the rest."""
        if not recorded:
            return self._ask(player, role, games, rows)
        is_recorded, actions = np.isin(rows, list(recorded)), np.empty(len(rows), np.int64)
        if (asked := ~is_recorded | _is_quick(player)).any():
            actions[asked] = self._ask(player, role, games, rows[asked])
        actions[is_recorded] = [next(recorded[row]) for row in rows[is_recorded].tolist()]
        return actions

    def _ask(self, player: Agent, role: int, games: StateBatch, rows: Indices) -> Indices:
        decision = games.decision(rows, player.wants_history)
        self._question = role, rows
        try:
            actions = np.asarray(player.choose(*decision))
        except Fault as fault:
            if not self._forfeits:
                raise
            self.faults[role] = self.faults[role].plus(Faults(0, str(fault)))
            actions = np.full(len(rows), FORFEIT) if fault.actions is None else fault.actions
        except BaseException as error:
            if not _is_quick(player):
                error.add_note(f"It was waiting for {self.names[role]} to move.")
            raise
        self._question = None
        return actions

    def _forfeit(self, games: StateBatch, rows: Indices, actions: Indices, role: int) -> Flags:
        """End the games without an action, at the worst loss for the seat on turn. Returns which go on."""
        worst_loss, playing = self.options.worst_loss(), np.not_equal(actions, FORFEIT)
        for row in rows[~playing].tolist():
            self.faults[role] = self.faults[role].plus(Faults(1))
            games.payoffs[row] = forfeit_payoffs(worst_loss, self.options.seats, games.players[row])
            games.legal[row] = 0
            if isinstance(games, EpisodeBatch):
                games.episode(row).forfeit()
        return playing

    @contextmanager
    def _naming_long_waits(self) -> Iterator[None]:
        """Or an agent that hangs would leave no sign of who it is."""
        ended = threading.Event()

        def watch() -> None:
            before = None
            while not ended.wait(LONG_WAIT_SECONDS):
                if (question := self._question) is not None and question is before:
                    logging.getLogger("cardzoo").warning("Waiting for %s to move.", self.names[question[0]])
                    return
                before = question

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            ended.set()


def tallies_of(agent: Agent) -> Counter[str]:
    """A copy, fit for JSON whatever a user's agent has put there."""
    return Counter({str(what): int(count) for what, count in agent.tallies.items()})


def _is_quick(agent: Agent) -> bool:
    return isinstance(agent, RandomAgent | RuleAgent) or is_network(agent)
