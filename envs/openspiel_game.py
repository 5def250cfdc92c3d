"""Our games as OpenSpiel's Game, State and observers."""

import math
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from cardzoo.envs.arrays import NONE, Actions, Features, Histories, Masks, Seat, StateArray
from cardzoo.envs.cards import card_set, members
from cardzoo.envs.deals import Deals, packets_in
from cardzoo.envs.drivers import drivers_for, history_drivers_for, opening_logs
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import CardzooError, IllegalActionError, brief
from cardzoo.envs.game import Game
from cardzoo.envs.history import KIND, highest_values, history_rules, history_text
from cardzoo.envs.options import GameOptions
from cardzoo.envs.sampling import sample_worlds_with_pasts
from cardzoo.envs.validation import illegal_action
from cardzoo.envs.view import agent_name

try:
    import pyspiel
except ModuleNotFoundError:
    raise CardzooError('OpenSpiel needs its extra. In the clone: pip install ".[openspiel]"') from None

CHANCE, TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_MAX_STEPS = 10_000
"""For a game without histories. `check_game` allows no more."""
_games: dict[tuple[Game, str], "SpielGame"] = {}


def spiel_game(game: Game, options: GameOptions) -> "SpielGame":
    """Each set of options is registered under a name of its own, since our defaults depend on each other."""
    given = "".join(f"_{key}_{value}" for key, value in options.non_default_options().items())
    name = re.sub(r"\W", "_", f"cardzoo_{game.id}{given}")
    if (game, name) not in _games:
        deals = Deals(game, options)
        kind = type("SpielGame", (SpielGame,), {"deals": deals, "game_type": _game_type(name, deals)})
        _games[game, name] = kind()
        pyspiel.register_game(_games[game, name].game_type, kind)
    return _games[game, name]


def _game_type(name: str, deals: Deals) -> Any:
    return pyspiel.GameType(
        short_name=name,
        long_name=f"cardzoo's {deals.game.id}",
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=deals.options.seats,
        min_num_players=deals.options.seats,
        provides_information_state_string=True,
        provides_information_state_tensor=deals.game.load_engine().history is not None,
        provides_observation_string=True,
        provides_observation_tensor=True,
    )


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    deals: Deals
    game_type: Any

    def __init__(self, params: Any = None) -> None:
        self.game, self.options = self.deals.game, self.deals.options
        self.engine, seats, worst = self.game.load_engine(), self.options.seats, self.options.worst_loss()
        info = pyspiel.GameInfo(
            num_distinct_actions=len(self.game.action_names),
            max_chance_outcomes=len(self.engine.card_names),
            num_players=seats,
            min_utility=-worst,
            max_utility=worst * (seats - 1),
            utility_sum=0.0,
            max_game_length=_MAX_STEPS if self.engine.history is None else self.engine.history.max_events,
        )
        super().__init__(self.game_type, info, {})

    def __reduce__(self) -> tuple[Any, ...]:
        return spiel_game, (self.game, self.options)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return sum(self.deals.sizes)

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> "Observer | None":
        """None, as OpenSpiel expects, unless it is for all that one seat sees, public and private."""
        if not isinstance(iig_obs_type, pyspiel.IIGObservationType):  # C++ may pass the parameters alone
            iig_obs_type, params = pyspiel.IIGObservationType(perfect_recall=False), params or iig_obs_type
        if params:
            raise CardzooError(f"Observers take no parameters, not {brief(params)}.")
        if not iig_obs_type.public_info or iig_obs_type.private_info.name != "SINGLE_PLAYER":
            return None
        return RecallObserver(self) if iig_obs_type.perfect_recall else Observer(self)

    def sample_states(
        self, observations: Features, histories: Histories, rng: np.random.Generator
    ) -> list["SpielState"]:
        """For each decision, a random state in which the seat on turn has that observation and history."""
        _, pasts = sample_worlds_with_pasts(self.game, self.options, observations, histories, 1, rng)
        states = []
        for row, actions in enumerate(pasts.actions):
            cards = [card for each in packets_in(self.game, pasts.openings[row:]) for card in members(each)]
            states.append(replayed(self, [*cards, *actions[actions != NONE].tolist()]))
        return states


class Moment(NamedTuple):
    """All that a state holds. It never changes, so clones share it."""

    cards: tuple[int, ...] = ()
    actions: tuple[int, ...] = ()
    player: int = CHANCE
    legal: Actions = 0
    state: bytes = b""
    log: bytes = b""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class SpielState(pyspiel.State):  # type: ignore[misc]
    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self.moment = Moment()

    def __reduce__(self) -> tuple[Any, ...]:
        return replayed, (self.get_game(), self.history())

    def __str__(self) -> str:
        cards = [self._action_to_string(CHANCE, card) for card in self.moment.cards]
        return " ".join([*cards, *(self._action_to_string(0, action) for action in self.moment.actions)])

    def current_player(self) -> int:
        return self.moment.player

    def is_terminal(self) -> bool:
        return self.moment.player == TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        deals = self.get_game().deals
        return list(_next_cards(deals.pack, deals.sizes, self.moment.cards).items())

    def returns(self) -> list[float]:
        spiel = self.get_game()
        payoffs = np.zeros(spiel.options.seats, np.float32)
        if self.is_terminal():
            drivers_for(spiel.game).pay(self._states(), 0, payoffs)
        return [float(each) for each in payoffs]

    def resample_from_infostate(self, player: Seat, sampler: Callable[[], float]) -> "SpielState":
        """A state that the seat on turn can't tell from this one, with every such deal equally likely."""
        if player != self.moment.player or player < 0:
            raise CardzooError(f"Only the seat on turn can resample, and that is not seat {brief(player)}.")
        spiel: SpielGame = self.get_game()
        rng = np.random.default_rng(int(sampler() * 2**53))
        return spiel.sample_states(self.observe(player)[0][None], self.seen_by(player)[None].copy(), rng)[0]

    def observe(self, seat: Seat) -> tuple[Features, Masks]:
        """As our envs give them, once the cards are dealt."""
        game = self.get_game().game
        features = np.zeros(game.observation.size, np.float32)
        mask = np.zeros(len(game.action_names), np.int8)
        if self.moment.state:
            legal = self.moment.legal if seat == self.moment.player else 0
            drivers_for(game).observe_one(self._states(), 0, seat, legal, features, mask)
        return features, mask

    def seen_by(self, seat: Seat) -> Histories:
        """What we call the seat's history."""
        rows = history_rules(self.get_game().game).max_events + 1
        if not self.moment.log:
            return np.zeros((rows - 1, 3), np.int8)
        return np.frombuffer(self.moment.log, np.int8).reshape(-1, rows, 3)[seat, :-1]

    def episode(self) -> Episode:
        spiel = self.get_game()
        episode = Episode(spiel.game, spiel.options, _laid_out(spiel.deals, self.moment.cards))
        for action in self.moment.actions:
            episode.step(action)
        return episode

    def _legal_actions(self, player: Seat) -> list[int]:
        return members(self.moment.legal)

    def _action_to_string(self, player: int, action: int) -> str:
        spiel: SpielGame = self.get_game()
        if player == CHANCE:
            return f"deal:{spiel.engine.card_names[action]}"
        return spiel.game.action_names[action]

    def _apply_action(self, action: int) -> None:
        player, legal = self.moment.player, self.moment.legal
        if player == CHANCE:
            self._deal(action)
        elif player == TERMINAL:
            raise IllegalActionError(f"The game is over, and takes no action {action}.")
        elif action < 0 or not legal >> action & 1:
            raise illegal_action(self.get_game().game, action, legal, agent_name(player))
        else:
            self._step(action)

    def _deal(self, card: int) -> None:
        spiel: SpielGame = self.get_game()
        deals, cards = spiel.deals, (*self.moment.cards, card)
        if card not in (possible := _next_cards(deals.pack, deals.sizes, self.moment.cards)):
            raise IllegalActionError(f"Chance can't deal card {card} now, only one of {list(possible)}.")
        self.moment = Moment(cards)
        if len(cards) == sum(deals.sizes):
            states, log = _laid_out(deals, cards), b""
            if spiel.engine.history is not None:
                log = opening_logs(spiel.game, states, spiel.options.seats).tobytes()
            self._arrive(spiel.game, (), states, log)

    def _step(self, action: int) -> None:
        spiel: SpielGame = self.get_game()
        pair, log = self._states(copies=2), bytearray(self.moment.log)
        if log:
            logs = np.frombuffer(log, np.int8).reshape(spiel.options.seats, -1, 3)
            history_drivers_for(spiel.game).step_logged(pair, logs, action)
        else:
            drivers_for(spiel.game).step_one(pair, 0, action)
        self._arrive(spiel.game, (*self.moment.actions, action), pair[:1], bytes(log))

    def _arrive(self, game: Game, actions: tuple[int, ...], states: StateArray, log: bytes) -> None:
        player, legal = drivers_for(game).turn(states, 0)
        self.moment = Moment(
            self.moment.cards, actions, player if legal else TERMINAL, legal, states.tobytes(), log
        )

    def _states(self, copies: int = 1) -> StateArray:
        spiel: SpielGame = self.get_game()
        return np.frombuffer(bytearray(self.moment.state * copies), spiel.engine.dtype)


def replayed(game: SpielGame, actions: Iterable[int]) -> SpielState:
    state = game.new_initial_state()
    for action in actions:
        state.apply_action(action)
    return state


@lru_cache(maxsize=2**14)
def _next_cards(pack: int, sizes: tuple[int, ...], dealt: tuple[int, ...]) -> dict[int, float]:
    """A packet is dealt from its lowest card up, so that each deal is in the tree just once."""
    end = 0
    for size in sizes:
        if (end := end + size) > len(dealt):
            needed, cards = end - len(dealt), members(pack & ~card_set(dealt))
            cards = [card for card in cards if needed == size or card > dealt[-1]]
            ways = {card: math.comb(len(cards) - 1 - place, needed - 1) for place, card in enumerate(cards)}
            return {card: each / math.comb(len(cards), needed) for card, each in ways.items() if each}
    return {}


def _laid_out(deals: Deals, cards: tuple[int, ...]) -> StateArray:
    rest = iter(cards)
    return deals.lay_out(np.array([[card_set(next(rest) for _ in range(size)) for size in deals.sizes]]))


class Observer:
    """Our observation, with its groups by name, and the table as the seat sees it."""

    def __init__(self, spiel: SpielGame) -> None:
        self.tensor = np.zeros(spiel.game.observation.size, np.float32)
        self.dict = {name: self.tensor[span] for name, span in spiel.game.observation.slices.items()}

    def set_from(self, state: SpielState, player: Seat) -> None:
        self.tensor[:] = state.observe(player)[0]

    def string_from(self, state: SpielState, player: Seat) -> str:
        return state.episode().text(player) if state.moment.state else agent_name(player)


class RecallObserver(Observer):
    """The seat and its history. Each event has a one-hot kind, seat and card or action, side by side."""

    def __init__(self, spiel: SpielGame) -> None:
        self._game, self._history, seats = spiel.game, spiel.engine.history, spiel.options.seats
        widths = highest_values(spiel.game, seats).astype(np.int64) + 1
        self._starts, rows = widths.cumsum() - widths, self._history.max_events if self._history else 0
        self.tensor = np.zeros(seats + rows * widths.sum(), np.float32)
        self.dict = {"seat": self.tensor[:seats], "events": self.tensor[seats:].reshape(rows, widths.sum())}

    def set_from(self, state: SpielState, player: Seat) -> None:
        history = state.seen_by(player)
        rows = np.flatnonzero(history[:, KIND])
        self.tensor[:] = 0
        self.dict["seat"][player] = self.dict["events"][rows[:, None], history[rows] + self._starts] = 1

    def string_from(self, state: SpielState, player: Seat) -> str:
        if not state.moment.state:
            return agent_name(player)
        if self._history is None:
            return repr(state.episode().information_state(player))
        return f"{agent_name(player)}\n{_text_of(self._game, state.seen_by(player).tobytes())}"


@lru_cache(maxsize=2**16)
def _text_of(game: Game, history: bytes) -> str:
    return history_text(game, np.frombuffer(bytearray(history), np.int8).reshape(-1, 3))
