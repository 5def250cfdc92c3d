"""Whole games that fit what a seat knows: its observation, and perhaps its history."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.arrays import NONE, Features, Histories, Ints, Log, Logs, Seat, StateArray, Streams
from cardzoo.envs.drivers import history_drivers_for
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.history import CALLED, event_count, history_length, history_rules, read_event
from cardzoo.envs.kernels.bits import has
from cardzoo.envs.kernels.cpu import scratch
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.kernels.rng import next_seed
from cardzoo.envs.options import GameOptions
from cardzoo.envs.states import StateBatch

_TRIES = 200
"""For one world. A try fails by chance less than two times in three, so 200 fail only if nothing fits."""
_MAX_SECRETS = 64


class Pasts(NamedTuple):
    """How each of some sampled games came about."""

    openings: StateArray
    actions: NDArray[np.int8]
    """[N, T], filled up with NONE."""


def sample_worlds(
    game: Game, options: GameOptions, observations: Features, worlds: int, rng: np.random.Generator
) -> StateBatch:
    """`worlds` games for each observation [N, F], in which every placing of the cards is equally likely."""
    games = StateBatch(game, options, len(observations) * worlds, 0)
    sampler = _sampler_for(game)
    row = sampler.sample_all(*sampler.workspace(options, rng), observations, worlds, games.states)
    if row != NONE:
        raise _nothing_fits(game, options, f"the observation in row {row}")
    games.update_turns()
    return games


def sample_worlds_with_pasts(
    game: Game,
    options: GameOptions,
    observations: Features,
    histories: Histories,
    worlds: int,
    rng: np.random.Generator,
    first_row: int = 0,
) -> tuple[StateBatch, Pasts]:
    """Likewise, with every deal that gives the seat its history [N, T, 3] equally likely."""
    games = StateBatch(game, options, len(observations) * worlds, 0, history=True)
    pasts = Pasts(np.empty_like(games.states), np.full((len(games.all), histories.shape[1]), NONE, np.int8))
    workspace, sample_all = _sampler_for(game).workspace(options, rng), _past_sampler_for(game)
    row = sample_all(*workspace, observations, histories, worlds, games.states, games.logs, pasts)
    if row != NONE:
        raise _nothing_fits(game, options, f"both the observation and the history in row {first_row + row}")
    games.update_turns()
    return games, pasts


def can_sample_pasts(game: Game) -> bool:
    rules = game.load_engine().history
    return rules is not None and rules.rewind is not None


def _nothing_fits(game: Game, options: GameOptions, what: str) -> CardzooError:
    return CardzooError(
        f"No game of {game.id} with the options {options} fits {what}. "
        "Give what the seat on turn sees, in a game with the same options."
    )


class _Sampler:
    def __init__(self, game: Game) -> None:
        self._game, engine = game, game.load_engine()
        sample, observe, legal_actions = engine.sample, engine.observe, engine.legal_actions
        feature_count = game.observation.size

        @kernel
        def sample_into(
            states: StateArray, row: int, blank: StateArray, stream: Streams, seen: Features
        ) -> Seat:
            states[row] = blank[0]
            states[row].rng = next_seed(stream, 0)
            return sample(states[row], seen)

        @kernel
        def shows(state: Any, seat: Seat, observation: Features, features: Features) -> bool:
            """Whether `seat` is on turn and sees `observation`."""
            if state.over or state.player != seat or legal_actions(state) == 0:
                return False
            for index in range(feature_count):
                features[index] = 0
            observe(state, seat, features)
            differs = False
            for index in range(feature_count):
                differs |= features[index] != observation[index]
            return not differs

        @kernel
        def sample_all(
            blank: StateArray,
            stream: Streams,
            features: Features,
            observations: Features,
            worlds: int,
            states: StateArray,
        ) -> int:
            """Returns the first observation that nothing fits, or NONE."""
            for row in range(len(states)):
                observation = observations[row // worlds]
                seat = sample_into(states, row, blank, stream, observation)
                if seat == NONE or not shows(states[row], seat, observation, features):
                    return row // worlds
            return NONE

        self.sample_into, self.shows, self.sample_all = sample_into, shows, sample_all

    def workspace(
        self, options: GameOptions, rng: np.random.Generator
    ) -> tuple[StateArray, Streams, Features]:
        """A blank state with two to spare after it, a stream of seeds, and room for an observation."""
        return (
            self._game.load_engine().blank_states(options, 3),
            rng.integers(2**64, size=1, dtype=np.uint64),
            np.empty(self._game.observation.size, np.float32),
        )


_sampler_for = cache(_Sampler)


@cache
def _past_sampler_for(game: Game) -> Callable[..., int]:
    """A world is sampled, rewound to the start of its deal, and replayed. It is kept if all agrees."""
    engine, rewind = game.load_engine(), history_rules(game).rewind
    if rewind is None:
        raise CardzooError(f"To sample states with a history, the HistoryRules of {game.id} need a rewind.")
    sampler, logging = _sampler_for(game), history_drivers_for(game)
    sample_into, shows, legal_actions = sampler.sample_into, sampler.shows, engine.legal_actions
    begin_log, step_logged = logging.begin_log, logging.step_logged
    names = game.action_names
    card_actions = np.array([names.index(card) if card in names else NONE for card in engine.card_names])

    @kernel
    def replay(
        pair: StateArray, log: Log, seat: Seat, history: Histories, secrets: Ints, actions: Ints
    ) -> bool:
        """The first event that the log lacks names the next action."""
        begin_log(pair[0], log)
        length, moves, secrets_used = history_length(history), 0, 0
        while event_count(log, seat) < length:
            kind, _, item = read_event(history, event_count(log, seat))
            if pair[0].over or moves == length or secrets_used == _MAX_SECRETS:
                return False
            action = secrets[secrets_used] if item == NONE else item if kind == CALLED else card_actions[item]
            secrets_used += item == NONE
            if action < 0 or not has(legal_actions(pair[0]), action) or step_logged(pair, log, action):
                return False
            actions[moves] = action
            moves += 1
        for row in range(len(history)):
            if read_event(log[seat], row) != read_event(history, row):
                return False
            if row >= moves:
                actions[row] = NONE
        return True

    @kernel
    def sample_all(
        blank: StateArray,
        stream: Streams,
        features: Features,
        observations: Features,
        histories: Histories,
        worlds: int,
        states: StateArray,
        logs: Logs,
        pasts: Pasts,
    ) -> int:
        """Returns the first observation that nothing fits, or NONE."""
        pair, secrets = blank[1:], scratch(_MAX_SECRETS)
        for row in range(len(states)):
            observation, history, fits = observations[row // worlds], histories[row // worlds], False
            for _ in range(_TRIES):
                seat = sample_into(pair, 0, blank, stream, observation)
                if seat != NONE and rewind(pair[0], history, secrets):
                    pasts.openings[row] = pair[0]
                    fits = replay(pair, logs[row], seat, history, secrets, pasts.actions[row])
                    if fits := fits and shows(pair[0], seat, observation, features):
                        break
            if not fits:
                return row // worlds
            states[row] = pair[0]
        return NONE

    return sample_all
