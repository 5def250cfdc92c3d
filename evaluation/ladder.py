"""`cardzoo.ladder`: every pair of agents, one after another or side by side."""

import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice, permutations
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from cardzoo.baselines.loading import game_and_options
from cardzoo.envs.errors import CardzooError, one_of, whole_number
from cardzoo.envs.files import read_text, replace_file
from cardzoo.envs.game import Game
from cardzoo.envs.options import AnyOptions, GameOptions, takes_options
from cardzoo.envs.validation import agent_seed, checked_seed
from cardzoo.evaluation.agent_processes import AgentSource, BreakdownError, Isolated
from cardzoo.evaluation.checksums import same_agents
from cardzoo.evaluation.compare import folder_names
from cardzoo.evaluation.entrants import entrants_from
from cardzoo.evaluation.evaluate import ON_FAULT, positive_number
from cardzoo.evaluation.ladder_results import Ladder
from cardzoo.evaluation.pairing import AGENT, Pairing, for_each_seat
from cardzoo.evaluation.record_folder import MAX_GAMES, RecordFolder, checked_folder, require_empty
from cardzoo.evaluation.standings import Pair, Played, Standings, are_too_many
from cardzoo.evaluation.workers import DEATHS, MAX_JOBS, Workers, cause_of
from cardzoo.training.interruption import Interrupted, result_if_stopped, signals_as_ctrl_c

DEFAULT_DEALS = 2000
MAX_DEALS = 1_000_000
MAX_DEALS_IN_ALL = 250_000_000
"""Over all the pairs. Their results take a gigabyte."""
DEFAULT_MOVE_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 1e6
_SECONDS_FOR_JOBS_TO_STOP = 3
_SEED_FILE = "ladder.seed"


@takes_options
def ladder(
    agents: Iterable[Any],
    game: str | Game | None = None,
    *,
    deals: int | None = None,
    precision: float | None = None,
    seed: int | None = None,
    checkpoints: bool = False,
    jobs: int = 1,
    on_fault: str = "stop",
    move_timeout: float | None = None,
    record: str | os.PathLike[str] | None = None,
    progress: bool = False,
    options: AnyOptions = None,
    **keywords: Any,
) -> Ladder:
    """Play each agent against each other one as `evaluate` does, all on the same deals: by default 2,000.

    `agents` is a list, or a mapping from names to agents. With `checkpoints`, a run folder enters with each
    of its checkpoints. Runs that differ only in their seed are also reported together. `precision`, `record`
    and Ctrl-C are as in `evaluate`, and `jobs` processes play pairs side by side.

    `on_fault="forfeit"` makes it a tournament, whose seed is by default a fresh one and not 0. Then, or with
    a `move_timeout` in seconds, users' agents run in processes of their own, which are no sandbox.
    """
    entrants = entrants_from(agents, checkpoints=checkpoints)
    game, options = game_and_options([each.agent for each in entrants], game, options)
    jobs, on_fault = whole_number("jobs", jobs, 1, MAX_JOBS), one_of("on_fault", on_fault, ON_FAULT)
    precision = None if precision is None else positive_number("precision", precision)
    if move_timeout is not None:
        move_timeout = positive_number("move_timeout", move_timeout, _LONGEST_TIMEOUT, "in seconds")
    elif on_fault == "forfeit":
        move_timeout = DEFAULT_MOVE_TIMEOUT
    head_to_head = options.seats == 2  # then swapping the two plays the same games again
    pairs = list((combinations if head_to_head else permutations)(range(len(entrants)), 2))
    most = min(MAX_DEALS, MAX_DEALS_IN_ALL // len(pairs))
    if deals is None and precision:
        deals = most if record is None else min(most, MAX_GAMES // options.seats)
    deals = whole_number("deals", DEFAULT_DEALS if deals is None else deals, 2, most)
    folder = None if record is None else checked_folder(record, game, options, deals * options.seats)
    seed = _seed(seed, folder, is_tournament=on_fault == "forfeit")

    field = _Field(
        names=[each.name for each in entrants],
        sources=[AgentSource(each.agent, game, options) for each in entrants],
        apart=[move_timeout is not None and each.runs_users_code for each in entrants],
        game=game,
        options=options,
        deals=deals,
        precision=precision,
        seed=seed,
        forfeits=on_fault == "forfeit",
        move_timeout=move_timeout or DEFAULT_MOVE_TIMEOUT,
        folder=folder,
        wants_history={},
    )
    standings = Standings(entrants, options)
    setup = {"game": game.id, "seed": seed, "precision": precision, "on_fault": on_fault}
    result = partial(standings.ladder, **setup, move_timeout=move_timeout)
    with result_if_stopped(lambda: result() if standings.played else None), ExitStack() as checks:
        for index in range(len(entrants)):  # so that a mistake shows before the games
            field.admit(index, standings)
        if folder is not None:
            folder.mkdir(parents=True, exist_ok=True)
            loaded = [each for index, each in enumerate(entrants) if index not in standings.not_loaded]
            checks.enter_context(same_agents(folder, {each.name: each.agent for each in loaded}))
            replace_file(folder / _SEED_FILE, f"{seed}\n".encode())
        _play_all(field, pairs, standings, jobs, progress)
    return result()


def _seed(asked: int | None, folder: Path | None, *, is_tournament: bool) -> int:
    """A tournament's is secret, since it gives every deal. With records, the same command finds it again."""
    if folder is not None and (folder / _SEED_FILE).exists():
        stored = read_text(folder / _SEED_FILE, max_bytes=1000).strip()
        if not stored.isdecimal() or (asked is not None and checked_seed(asked) != int(stored)):
            raise CardzooError(f"The games in {folder} are from another seed: see {_SEED_FILE} there.")
        return int(stored)
    if folder is not None:
        require_empty(folder)
    if asked is None:
        return secrets.randbits(53) if is_tournament else 0  # any reader of JSON takes that many bits
    return checked_seed(asked)


@dataclass(kw_only=True)
class _Field:
    """All the agents of a ladder, and how they are to play. Each job gets a copy."""

    names: list[str]
    sources: list[AgentSource]
    apart: list[bool]
    """Which run in processes of their own."""
    game: Game
    options: GameOptions
    deals: int
    precision: float | None
    seed: int
    forfeits: bool
    move_timeout: float
    folder: Path | None
    wants_history: dict[int, bool]
    """Of those that have been admitted."""

    def admit(self, index: int, standings: Standings) -> None:
        try:
            if self.apart[index]:
                agent = Isolated(self.sources[index], self.move_timeout).tried_out()
            else:
                agent = self.sources[index].begin(agent_seed(self.seed, AGENT))
        except CardzooError as error:
            if not (self.forfeits and isinstance(error, BreakdownError)):
                raise CardzooError(f"{self.names[index]} could not be loaded: {error}") from error.__cause__
            standings.not_loaded[index] = f"It could not be loaded. {error}"
        else:
            standings.modes[index], self.wants_history[index] = agent.mode, agent.wants_history

    def play(self, pair: Pair) -> Played:
        """After Ctrl-C, the `Interrupted` has the deals that were finished."""
        names, records = [self.names[each] for each in pair], None
        if self.folder is not None:
            folders = folder_names(self.names)
            records = RecordFolder(
                self.folder / "-against-".join(folders[each] for each in pair), names, self.deals
            )

        def tolerates(breakdowns: int) -> bool:
            return self.forfeits and not are_too_many(breakdowns, pairing.games_begun)

        with ExitStack() as processes:
            seats, isolated = [], {}
            for role, index in enumerate(pair):
                source, seed = self.sources[index], agent_seed(self.seed, role)
                if self.apart[index]:
                    isolated[role] = processes.enter_context(
                        closing(Isolated(source, self.move_timeout, tolerates))
                    )
                    seats.append(isolated[role].for_each_seat(seed, self.wants_history[index]))
                else:
                    seats.append(for_each_seat(source.begin(seed), source.given, seed))
            pairing = Pairing(
                seats,
                self.game,
                self.options,
                self.seed,
                names=names,
                forfeits=self.forfeits,
                records=records,
            )
            try:
                with result_if_stopped(lambda: Played.of(pairing) if pairing.deals else None):
                    pairing.play(self.deals, self.precision)
            except CardzooError as error:
                if (asked := pairing.waiting_for) is None:
                    raise
                if self.forfeits and isinstance(error, BreakdownError):
                    return Played.of(pairing).given_up_by(asked, isolated[asked].breakdowns, str(error))
                error.args = (f"{names[asked]}, against {names[1 - asked]}: {error}",)
                raise
        return Played.of(pairing)

    def play_as_job(self, pair: Pair) -> Played:
        with signals_as_ctrl_c():  # so that its parent can ask for the games so far
            return self.play(pair)


def _play_all(field: _Field, pairs: Sequence[Pair], standings: Standings, jobs: int, progress: bool) -> None:
    """In this order, every agent soon has a result against the first."""
    console = Console(stderr=True)
    with Progress(console=console, disable=not (progress and console.is_terminal), transient=True) as bar:
        due = filter(standings.is_due, bar.track(pairs, description="Playing"))
        if jobs > 1:
            _play_side_by_side(field, due, standings, min(jobs, len(pairs)))
            return
        for pair in due:
            try:
                standings.add(pair, field.play(pair))
            except Interrupted as stop:
                standings.add(pair, stop.result)
                raise


def _play_side_by_side(field: _Field, due: Iterator[Pair], standings: Standings, jobs: int) -> None:
    running: dict[Future[Played], Pair] = {}
    with closing(Workers(field.play_as_job, jobs)) as workers:
        try:
            while running := running | {
                workers.submit(pair): pair for pair in islice(due, jobs - len(running))
            }:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    if isinstance(error := future.exception(), DEATHS):
                        first, second = (field.names[each] for each in running[future])
                        raise CardzooError(f"{first} against {second} was not finished: {cause_of(error)}.")
                    standings.add(running[future], future.result())
                    del running[future]
        except KeyboardInterrupt:
            workers.interrupt()
            for future in wait(running, _SECONDS_FOR_JOBS_TO_STOP).done:
                stop = future.exception()
                standings.add(running[future], getattr(stop, "result", None) if stop else future.result())
            raise
