"""`cardzoo.rate`: a player's mean payoff from few recorded games, with most of the luck taken out.

Against a known opponent, a player's mean payoff is that of a reference policy in its seat, plus the mean sum
of its moves' advantages over the reference's. That is the performance difference lemma, and AIVAT is its
general form. Each advantage comes from playouts in worlds that are drawn by how the opponent has played.
The true world is one of the candidates, which makes that draw exact however few they are.
"""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rich.console import Console
from rich.progress import track

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.custom import one_line
from cardzoo.baselines.loading import as_agent, is_name, strongest_agent
from cardzoo.baselines.neural.checkpoint import is_network
from cardzoo.baselines.search import beliefs
from cardzoo.baselines.search.lookahead import MAX_BUDGET
from cardzoo.baselines.search.playouts import Playouts, greedy_form, on_best_device
from cardzoo.baselines.search.tactics import batch_tactics_for
from cardzoo.envs.arrays import Floats
from cardzoo.envs.deals import Deals, why_no_deals
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.files import user_path
from cardzoo.envs.history import KIND
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import can_sample_pasts
from cardzoo.envs.states import StateBatch
from cardzoo.envs.text.records import Record
from cardzoo.envs.validation import checked_seed, derived_seed
from cardzoo.envs.view import counted
from cardzoo.evaluation.intervals import Estimate, payoff_scale, ratio_over_deals
from cardzoo.evaluation.review import likely_seat
from cardzoo.training.interruption import result_if_stopped

DEFAULT_BUDGET = 128
MAX_RECORDS = 100_000
MAX_MOVES = 1000
"""In one record. Each move is played out to the end of its match, so the time grows with the square."""
_CANDIDATES_PER_WORLD = 8
_SURE = math.log(10_000)
"""The log-likelihood ratio that refuses an opponent. Each test does that to its true games once in 10,000."""
_OTHER_PLAYERS = np.array([0.01, 0.3, 0.9, 0.5])
"""Who else it may have been: the share of moves that are random, random, its likeliest, the reference's."""
_FEW_DEALS = 10_000
_LEAST_CHANCE = 1e-6
"""Rounding may tip a greedy network's tie, so one move alone is never quite impossible."""

Source = Record | str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Rating:
    player: str
    opponent: str
    opponent_mode: str
    reference: str
    """The policy that the player's moves were measured against."""
    game: str
    options: dict[str, Any]
    games: int
    seed: int
    estimate: Estimate
    """Of the player's mean payoff against the opponent, in the seats that it had."""
    plain: Estimate
    """The same from the games' payoffs alone."""
    by_game: tuple[float, ...]
    """Each game's unbiased estimate, in no special order. One may be more than a game can pay."""

    @property
    def mean_payoff(self) -> float:
        return self.estimate.mean

    @property
    def ci95(self) -> tuple[float, float]:
        return self.estimate.low, self.estimate.high

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints: `mean_payoff`, `ci95`, `plain_mean_payoff`, `plain_ci95`, and the setting."""
        setup = ("player", "opponent", "opponent_mode", "reference", "game", "options", "games", "seed")
        return {name: getattr(self, name) for name in setup} | {
            "mean_payoff": self.mean_payoff,
            "ci95": list(self.ci95),
            "plain_mean_payoff": self.plain.mean,
            "plain_ci95": [self.plain.low, self.plain.high],
        }

    def __str__(self) -> str:
        who = one_line(f"{self.player} against {self.opponent} ({self.opponent_mode})")
        return (
            f"{who}, in {counted(self.games, 'game')} of {self.game}:\n"
            f"mean payoff {self.estimate.spelt_out()}, with most of the luck taken out\n"
            f"plain mean  {self.plain.spelt_out()}"
        )


class _Game(NamedTuple):
    record: Record
    seat: int
    """The player's."""
    source: str


def rate(
    records: Source | Iterable[Source],
    *,
    player: str | None = None,
    opponent: Any,
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    progress: bool = False,
) -> Rating:
    """The mean payoff of `player` in finished games against `opponent`, who had all the other seats.

    `records` are Records, their files, or folders of those. `player` is a name in them, by default that of
    the person or the evaluated agent. `opponent` is an agent with probabilities, or its name, and records of
    another are refused. Each move that the reference wouldn't make is played out in `budget` worlds.
    After Ctrl-C, the KeyboardInterrupt has the rating so far as its `result`.
    """
    budget, seed = whole_number("budget", budget, 2, MAX_BUDGET), checked_seed(seed)
    games = _games_of(records, player)
    game, options = games[0].record.timeline.game, games[0].record.timeline.options
    others = as_agent(opponent, game, options, 0)
    others = on_best_device(others) if is_name(opponent) else others
    if reason := beliefs.why_no_probabilities(others, options):
        raise CardzooError(f"{reason} So the luck can't be taken out of games against it.")
    strongest = on_best_device(as_agent(strongest_agent(game, options), game, options, 0))
    reference = greedy_form(strongest)
    chances, rater = _chances_of_moves(games, others, reference), _Rater(reference, others, budget)
    rated: list[Floats] = []

    def result() -> Rating:
        return Rating(
            player=games[0].record.players[games[0].seat] if player is None else player,
            opponent=others.name,
            opponent_mode=others.mode,
            reference=strongest.name,
            game=game.id,
            options=options.model_dump(),
            games=sum(map(len, rated)),
            seed=seed,
            estimate=_over_games([each[:, 0] for each in rated], options),
            by_game=tuple(np.concatenate(rated)[:, 0].tolist()),
            plain=_over_games([each[:, 1] for each in rated], options),
        )

    def figures(number: int) -> tuple[float, float]:
        record, seat, _ = games[number]
        rng = np.random.default_rng(derived_seed(seed, number))
        payoff = record.timeline.episode.payoffs()[seat]
        return rater.expected_payoff(record, seat, chances[number], rng), payoff

    # In random order, so that a stop leaves a fair sample even of files that are named by their results.
    deals = _by_deal(games)
    order, console = np.random.default_rng(seed).permutation(len(deals)), Console(stderr=True)
    with result_if_stopped(lambda: result() if rated else None):
        for deal in track(order, "Rating", console=console, transient=True, disable=not progress):
            rated.append(np.array([figures(number) for number in deals[deal]]))
    return result()


def _by_deal(games: list[_Game]) -> list[list[int]]:
    """The games' numbers. Those of one deal share their luck, unless deals are so few that they recur."""
    game, options = games[0].record.timeline.game, games[0].record.timeline.options
    deals_recur = why_no_deals(game, options) is None and Deals(game, options).count < _FEW_DEALS
    groups, times_met = defaultdict(list), Counter[tuple[bytes, int]]()
    for number, (record, seat, _) in enumerate(games):
        table = record.timeline.episode.restarted().observe_table().tobytes()
        times_met[table, seat] += deals_recur
        groups[table, times_met[table, seat]].append(number)
    return list(groups.values())


def _over_games(by_deal: list[Floats], options: GameOptions) -> Estimate:
    """The mean over games, with an interval over deals."""
    sums, counts = np.array([[each.sum(), len(each)] for each in by_deal]).T
    estimate = ratio_over_deals(sums, counts, payoff_scale(options, np.concatenate(by_deal)))
    # A few games' estimates may come to more than any game pays, but the true mean can't.
    possible = -options.worst_loss(), options.worst_loss() * (options.seats - 1)
    return Estimate(*np.clip(estimate, *possible).tolist())


class _Rater:
    def __init__(self, reference: Agent, opponent: Agent, budget: int) -> None:
        self._own, self._others = beliefs.likelihood_of(reference), beliefs.likelihood_of(opponent)
        self._game, self._budget = reference.game, budget
        self._has_history = self._game.load_engine().history is not None

    def expected_payoff(self, record: Record, seat: int, chances: Floats, rng: np.random.Generator) -> float:
        """An unbiased estimate from one game, given the chances of the opponent's moves in it."""
        recorded, playouts = record.timeline.episode, Playouts(self._own, self._others, rng)
        seed = int(rng.integers(2**63))
        fresh = StateBatch(self._game, recorded.options, 4 * self._budget, seed, history=self._has_history)
        fresh.deal(fresh.all)
        place = seat - recorded.restarted().player
        total = float(playouts.of(fresh, (fresh.players + place) % recorded.options.seats).payoffs().mean())

        deals = np.array([each.deal for each in record.timeline.moments if each.action is not None])
        for move, (action, episode) in enumerate(zip(recorded.actions, recorded.replay(), strict=False)):
            if episode.player == seat and episode.legal.bit_count() > 1:
                log_likelihood = np.log(chances[:move][deals[:move] == deals[move]]).sum()
                total += self._advantage(episode, action, log_likelihood, playouts)
        return total

    def _advantage(self, episode: Episode, action: int, log_likelihood: float, playouts: Playouts) -> float:
        truth = episode.as_batch(history=self._has_history)
        gains = -self._own.at(truth, truth.all)[0][0].astype(np.float64)
        gains[action] += 1
        if not len(actions := np.flatnonzero(gains)):
            return 0.0
        worlds = self._worlds(episode, truth, log_likelihood, playouts.rng)
        endings = playouts.after(worlds, np.tile(worlds.all, len(actions)), actions.repeat(self._budget))
        return float(gains[actions] @ endings.payoffs().reshape(len(actions), -1).mean(axis=1))

    def _worlds(
        self, episode: Episode, truth: StateBatch, log_likelihood: float, rng: np.random.Generator
    ) -> StateBatch:
        """In a game whose pasts can't be sampled, they are all the true one."""
        games, log_weights = truth, np.zeros(1)
        if can_sample_pasts(self._game):
            observations, _, histories = truth.decision(truth.all, True)
            assert histories is not None
            count, setting = _CANDIDATES_PER_WORLD * self._budget, (self._game, episode.options)
            games, (log_weights,) = beliefs.candidates(
                *setting, observations, histories, self._others, count, rng
            )
            games.put(truth.all, truth)
            log_weights[0] = log_likelihood
        worlds = games.take(beliefs.resample(np.exp(log_weights - log_weights.max()), self._budget, rng))
        beliefs.renew_generators(worlds, rng)
        batch_tactics_for(self._game).reshuffle(worlds.states)
        return worlds


def _chances_of_moves(games: list[_Game], opponent: Agent, reference: Agent) -> list[Floats]:
    """For each move of each game, how likely the opponent was to make it, or 1. Refuses another opponent."""
    policies, found, evidence = [beliefs.likelihood_of(each) for each in (opponent, reference)], [], []
    for record, seat, source in games:
        recorded, ratios = record.timeline.episode, np.zeros(len(_OTHER_PLAYERS))
        made = np.ones(len(recorded.actions))
        for move, (action, episode) in enumerate(zip(recorded.actions, recorded.replay(), strict=False)):
            if episode.player != seat and (choices := episode.legal.bit_count()) > 1:
                position = episode.as_batch(history=opponent.wants_history or reference.wants_history)
                named, strong = (each.at(position, position.all)[0][0] for each in policies)
                made[move] = max(named[action], _LEAST_CHANCE)
                instead = np.array([1 / choices, 1 / choices, action == named.argmax(), strong[action]])
                ratios += np.log(1 - _OTHER_PLAYERS + _OTHER_PLAYERS * instead / made[move])
        if ratios.max() > _SURE + math.log(len(games)):
            raise _not_the_opponent(f"{source}, as at move {made.argmin() + 1}", opponent)
        found.append(made)
        evidence.append(ratios)
    if np.sum(evidence, axis=0).max() > _SURE:
        raise _not_the_opponent("these records", opponent)
    return found


def _not_the_opponent(where: str, opponent: Agent) -> CardzooError:
    other_mode = {"sampled": " with :greedy=true", "greedy": " without :greedy=true"}.get(opponent.mode)
    hint = f" If it was this network, name it{other_mode}." if other_mode and is_network(opponent) else ""
    return CardzooError(
        one_line(f"The other seats didn't play like {opponent.name} ({opponent.mode}) in {where}.") + hint
    )


def _games_of(records: Source | Iterable[Source], player: str | None) -> list[_Game]:
    games: list[_Game] = []
    for given in _sources(records):
        record, path = (given, None) if isinstance(given, Record) else (Record.load(given), given)
        source = f"record {len(games) + 1}" if path is None else str(path)
        games.append(_Game(record, _seat_of(player, record, path, source), source))
        if (record.game, record.options) != (games[0].record.game, games[0].record.options):
            raise CardzooError(f"{source} has another game or other options than {games[0].source}.")
        if reason := _why_not_ratable(record):
            raise CardzooError(f"{source} {reason}")
    if not games:
        raise CardzooError("There are no records to rate.")
    if player is None and len(names := {each.record.players[each.seat] for each in games}) > 1:
        raise CardzooError(
            f"The records are of several players, {brief(sorted(names))}: name one with --player."
        )
    return games


def _sources(records: Source | Iterable[Source]) -> list[Record | Path]:
    """A file that is named twice, as by itself and by its folder, is one game."""
    sources: list[Record | Path] = []
    for each in records if isinstance(records, Iterable) and not isinstance(records, str) else [records]:
        if not isinstance(each, Record | str | os.PathLike):
            raise CardzooError(f"rate takes Records, their files or folders of those, not {brief(each)}.")
        if isinstance(each, Record):
            sources.append(each)
        else:
            path = user_path(each)
            sources += sorted(path.glob("[!.]*.[jJ][sS][oO][nN]")) if path.is_dir() else [path]
        if len(sources) > MAX_RECORDS:
            raise CardzooError(f"Up to {MAX_RECORDS:,} records can be rated at once.")
    return list({each.resolve() if isinstance(each, Path) else each: each for each in sources}.values())


def _seat_of(player: str | None, record: Record, path: Path | None, source: str) -> int:
    likely = likely_seat(record, path)
    if player is None:
        if likely is None:
            raise CardzooError(
                f"Say who is to be rated, with --player: {source} has {brief(record.players)}."
            )
        return likely
    wanted = _plain(player)
    seats = [seat for seat, name in enumerate(record.players) if _plain(name) == wanted]
    if likely is not None and likely in seats:
        return likely
    if len(seats) != 1:
        found = "several seats" if seats else "no seat"
        raise CardzooError(
            f"{source} has {found} for {brief(player)}. Its players are {brief(record.players)}."
        )
    return seats[0]


def _plain(name: object) -> str:
    return str(name).strip().casefold().removesuffix("-v0")


def _why_not_ratable(record: Record) -> str | None:
    recorded = record.timeline.episode
    if record.payoffs is None:
        return "is unfinished. Leaving out games that went badly would flatter the player."
    if len(recorded.actions) > MAX_MOVES:
        return f"has {len(recorded.actions):,} moves, and the limit for a rating is {MAX_MOVES:,}."
    if _opening(recorded.restarted()) != _opening(Episode.dealt(recorded.game, recorded.options, 0)):
        return "begins at a position, and not with a fresh deal."
    return None


def _opening(episode: Episode) -> list[Any]:
    """What all fresh deals have in common: the score, and the kinds of event so far."""
    engine = episode.game.load_engine()
    events = [] if engine.history is None else episode.history(episode.player)[:, KIND].tolist()
    return [events, *(episode.states[name].tolist() for name in engine.carried_over)]
