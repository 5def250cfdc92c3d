"""The PettingZoo envs, AEC and Parallel, for any game."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

from cardzoo.envs.arrays import NONE, Array, Features, StateArray, Streams
from cardzoo.envs.drivers import drivers_for
from cardzoo.envs.episode import Episode
from cardzoo.envs.errors import (
    CallOrderError,
    CardzooError,
    IllegalActionError,
    brief,
    is_integer,
    one_of,
    unknown,
)
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.history import highest_values, history_rules
from cardzoo.envs.options import AnyOptions, takes_options
from cardzoo.envs.states import States
from cardzoo.envs.text.records import Record
from cardzoo.envs.text.rendering import RENDER_FPS, RENDER_MODES, rendered
from cardzoo.envs.validation import (
    ON_ILLEGAL,
    USUAL_INTEGERS,
    deal_streams,
    flag,
    illegal_action,
    one_row,
    require_unit_range,
)
from cardzoo.envs.view import agent_name

Observations = dict[str, dict[str, Array]]
Infos = dict[str, dict[str, Any]]


def history_space(game: Game, seats: int) -> spaces.Box:
    highest = np.tile(highest_values(game, seats), (history_rules(game).max_events, 1))
    return spaces.Box(np.zeros_like(highest), highest, dtype=np.int8)


class CardEnv(AECEnv):  # type: ignore[misc]
    """It checks the order of calls and the actions itself, so it needs no wrappers."""

    @takes_options
    def __init__(
        self,
        game: str | Game,
        *,
        render_mode: str | None = None,
        render_view: str = "turn",
        on_illegal: str = "raise",
        history: bool = False,
        options: AnyOptions = None,
        **keywords: Any,
    ) -> None:
        self.game = find_game(game)
        self.options = self.game.parse_options(options)
        self.possible_agents = [agent_name(seat) for seat in range(self.options.seats)]
        self.render_mode = one_of("render_mode", render_mode, (None, *RENDER_MODES))
        self.render_view = one_of("render_view", render_view, ("turn", "open", *self.possible_agents))
        self.on_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL)
        self.with_history = flag("history", history)
        if history:
            history_rules(self.game)
        self.metadata = {
            "name": f"{self.game.name}_v{self.game.version}",
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._blank = self.game.load_engine().blank_states(self.options).tobytes()
        self._stream: Streams | None = None
        self._episode: Episode | None = None
        self._steps = 0

    @property
    def action_names(self) -> list[str]:
        return list(self.game.action_names)

    @property
    def observation_layout(self) -> dict[str, slice]:
        return dict(self.game.observation.slices)

    @property
    def state_layout(self) -> dict[str, slice]:
        return dict(self.game.state.slices)

    def action_index(self, name: str) -> int:
        """The action called `name`, in any spelling: `TH`, `10h`, `10♥`, `marry hearts`."""
        return self.game.action_index(name)

    # Spaces are made on demand, which keeps copies of an env cheap.
    @cached_property
    def observation_spaces(self) -> dict[str, spaces.Dict]:
        return {agent: self._new_observation_space() for agent in self.possible_agents}

    def _new_observation_space(self) -> spaces.Dict:
        space = spaces.Dict(
            observation=spaces.Box(0, 1, (self.game.observation.size,), np.float32),
            action_mask=spaces.Box(0, 1, (len(self.game.action_names),), np.int8),
        )
        if self.with_history:
            space["history"] = history_space(self.game, self.options.seats)
        return space

    @cached_property
    def action_spaces(self) -> dict[str, spaces.Space[Any]]:
        return {agent: spaces.Discrete(len(self.game.action_names)) for agent in self.possible_agents}

    @cached_property
    def state_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self.game.state.size,), np.float32)

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent_name(self._seat(agent))]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent_name(self._seat(agent))]

    @property
    def episode(self) -> Episode:
        if self._episode is None:
            raise CallOrderError("There is no game yet: call reset() first.")
        return self._episode

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Deal. A seed starts a stream of deals that later resets go on with.

        `options={"position": {...}}` starts from given cards.
        """
        position = None if options is None else self._position_in(options)
        stream = deal_streams(seed, 1) if seed is not None or self._stream is None else self._stream.copy()
        states, shuffle = self.blank_state(), stream.item()
        drivers_for(self.game).deal_one(states, stream, 0)
        episode = Episode(self.game, self.options, states, shuffle)
        if position is not None:
            episode.set_position(position)
        self.take_over(episode, stream)

    def _position_in(self, options: Mapping[str, Any]) -> object:
        if not isinstance(options, Mapping):
            raise CardzooError(f"reset's options must be a mapping, not {brief(options)}.")
        # PettingZoo's api_test passes {"options": 1}, and expects it to be ignored.
        for key in options.keys() - {"position", "options"}:
            hint = " A game's own options go to make()." if key in self.game.options.model_fields else ""
            raise CardzooError(unknown("reset option", key, ["position"]) + hint)
        return options.get("position")

    def blank_state(self) -> StateArray:
        """An array of one state that holds the options and no cards."""
        return np.frombuffer(bytearray(self._blank), self.game.load_engine().dtype)

    def take_over(self, episode: Episode, stream: Streams) -> None:
        """Go on from where `episode` stands, and take later deals from `stream`."""
        self._stream, self._episode = stream, episode
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[self._episode.player]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._steps += 1
        if not episode.legal:
            self._pay()
        if self.render_mode == "human":
            self.render()

    def _pay(self) -> None:
        self.rewards = dict(zip(self.agents, self.episode.payoffs(), strict=True))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, True)
        self.agent_selection = self.agents[0]

    def step(self, action: Any) -> None:
        episode = self._episode or self.episode  # the property is slower, and here only raises its error
        agent = self.agent_selection
        if not episode.legal or self.truncations.get(agent, True) or self.terminations[agent]:
            self._retire(action)
            return
        index = int(action) if type(action) in USUAL_INTEGERS or is_integer(action) else NONE
        if index >= 0 and episode.legal >> index & 1:
            episode.step(index)
        elif 0 <= index < len(self.game.action_names) and self.on_illegal == "forfeit":
            episode.forfeit()
        else:
            raise illegal_action(self.game, action, episode.legal, self.agent_selection)
        self._steps += 1
        if episode.legal:
            self.agent_selection = self.possible_agents[episode.player]
        else:
            self._pay()
        if self.render_mode == "human":
            self.render()

    def _retire(self, action: Any) -> None:
        """After the end or a wrapper's truncation, each seat takes one step with None and leaves."""
        if not self.agents:
            raise CallOrderError("The episode is over and every seat has left: call reset().")
        if action is not None:
            raise IllegalActionError(f"The episode is over, so the only action is None, not {brief(action)}.")
        agent = self.agent_selection
        self.agents.remove(agent)
        for other in self.agents:  # the game can't go on without a seat
            self.truncations[other] |= not self.terminations[other]
        del self._cumulative_rewards[agent], self.terminations[agent], self.truncations[agent]
        del self.infos[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._steps += 1
        if self.agents:
            self.agent_selection = self.agents[0]

    def observe(self, agent: str) -> dict[str, Array]:
        episode, seat = self._episode or self.episode, self._seat(agent)
        observation, mask = episode.observe(seat)
        seen: dict[str, Array] = {"observation": observation, "action_mask": mask}
        if self.with_history:
            seen["history"] = episode.history(seat)
        return seen

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.agents:
            raise CallOrderError("No seat is on turn: call reset() first.")
        agent = self.agent_selection
        observation = self.observe(agent) if observe else None
        return (
            observation,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        if self._episode is None:
            raise CallOrderError("Call reset() before agent_iter().")
        return self._turns(max_iter)

    def _turns(self, limit: int) -> Iterator[str]:
        while self.agents and limit > 0:
            steps, limit = self._steps, limit - 1
            yield self.agent_selection
            if steps == self._steps and limit > 0:
                raise CallOrderError("Call step() or reset() in each round of agent_iter().")

    def state(self, view: str = "seat_0") -> Features:
        """The whole table, hidden cards included, with seats counted from `seat_0` or from the `mover`."""
        return self.episode.observe_table(view)

    def states(self) -> States:
        """A copy of the game as one row, hidden cards included."""
        return States(self.episode.as_batch(history=self.with_history))

    def information_state(self, agent: str) -> Hashable:
        """All that `agent` has seen, in order. Equal exactly when it can't tell two histories apart."""
        return self.episode.information_state(self._seat(agent))

    def text(self, agent: str | None = None) -> str:
        """The table as `agent` sees it, or with all cards open."""
        return self.episode.text(None if agent is None else self._seat(agent))

    def record(self, players: Sequence[str] | None = None) -> Record:
        """The episode so far, to save and replay. `players` names the seats."""
        return Record.of(self.episode, players)

    def render(self) -> Any:
        """Text in the mode `ansi`, and a picture [height, width, 3] in `rgb_array`. `human` prints."""
        fixed = self._seats.get(self.render_view)
        viewer = self.episode.player if self.render_view == "turn" else fixed
        return rendered(self.render_mode, self.episode, viewer, near=fixed or 0)

    def close(self) -> None:
        """There is nothing to release."""

    def _seat(self, agent: str) -> int:
        try:
            return self._seats[agent]
        except (KeyError, TypeError):
            return self._seats[one_of("agent", agent, tuple(self.possible_agents))]


def make(game: str | Game, **settings: Any) -> CardEnv:
    """A PettingZoo AEC env. `settings` are the game's options and those of `CardEnv`."""
    return CardEnv(game, **settings)


class ParallelCardEnv(ParallelEnv):  # type: ignore[misc]
    """A step is one move, by the seat on turn. It takes the settings of the AEC env, which is `aec_env`."""

    def __init__(self, game: str | Game, **settings: Any) -> None:
        self.aec_env = CardEnv(game, **settings)
        self.metadata = self.aec_env.metadata | {"is_parallelizable": True}
        self.render_mode = self.aec_env.render_mode
        self.possible_agents = self.aec_env.possible_agents
        self.observation_spaces = self.aec_env.observation_spaces
        self.action_spaces = self.aec_env.action_spaces
        self.state_space = self.aec_env.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.aec_env.observation_space(agent)

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.aec_env.action_space(agent)

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self.aec_env.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """The other seats' actions are ignored, and may be left out."""
        env = self.aec_env
        if not self.agents:
            raise CallOrderError("No game is going on: call reset().")
        if not isinstance(actions, Mapping) or env.agent_selection not in actions:
            raise IllegalActionError(
                f"step takes a dict with an action for {env.agent_selection}, which is on turn, "
                f"not {brief(actions)}."
            )
        env.step(actions[env.agent_selection])
        if not env.episode.legal:
            self.agents = []
        observations, infos = self._observe()
        return observations, dict(env.rewards), dict(env.terminations), dict(env.truncations), infos

    def _observe(self) -> tuple[Observations, Infos]:
        """The mask is in the infos too, where it outlives wrappers that need a plain array to observe."""
        observations = {agent: self.aec_env.observe(agent) for agent in self.possible_agents}
        infos = {
            agent: {"on_turn": bool(seen["action_mask"].any()), "action_mask": seen["action_mask"].copy()}
            for agent, seen in observations.items()
        }
        return observations, infos

    def state(self, view: str = "seat_0") -> Features:
        return self.aec_env.state(view)

    def render(self) -> Any:
        return self.aec_env.render()


@takes_options
def sample_env(
    game: str | Game,
    observation: Any,
    *,
    seed: int | None = None,
    options: AnyOptions = None,
    **keywords: Any,
) -> CardEnv:
    """An AEC env in mid-game, in which the seat on turn sees `observation`.

    The cards that it can't see lie at random, every possible way equally likely. The observer is the
    env's `agent_selection`: seats are numbered from the one that opened the deal.
    """
    game = find_game(game)
    env = CardEnv(game, options=game.parse_options(options))
    if isinstance(observation, Mapping) and "observation" in observation:
        observation = observation["observation"]
    features = one_row("observation", observation, game.observation.size, np.float32)
    require_unit_range(features)

    states, stream = env.blank_state(), deal_streams(seed, 1)
    seat = drivers_for(env.game).sample_one(states, stream, features)
    if seat != NONE:
        env.take_over(Episode(env.game, env.options, states), stream)
        episode = env.episode
        if episode.legal and episode.player == seat and (episode.observe(seat)[0] == features).all():
            return env
    raise CardzooError(
        f"No game of {env.game.id} with the options {env.options} fits this observation. "
        "It must be that of the seat on turn, in a game with the same options."
    )
