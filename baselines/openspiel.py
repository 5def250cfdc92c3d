"""Our agents as OpenSpiel's bots and policies, and its own as our agents."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cardzoo.baselines.agent import Agent, drawn
from cardzoo.baselines.loading import as_agent
from cardzoo.baselines.search.beliefs import likelihood_of, why_no_probabilities
from cardzoo.envs.arrays import Chances, Features, Histories, Indices, Masks, Seat, Sights
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.openspiel import to_openspiel
from cardzoo.envs.openspiel_game import SpielGame, SpielState

# isort: split
# After the adapter, which says how to install these if they are missing.
import pyspiel
from open_spiel.python.algorithms.ismcts import ISMCTSBot
from open_spiel.python.algorithms.mcts import RandomRolloutEvaluator
from open_spiel.python.policy import Policy


class AgentPolicy(Policy):  # type: ignore[misc]
    """An agent, or its name, as a policy for all seats. It must have probabilities, or not need them."""

    def __init__(self, game: SpielGame, agent: Any, *, seed: int | None = None) -> None:
        self.agent = _agent_for(game, agent, seed)
        if reason := why_no_probabilities(self.agent, game.options):
            raise CardzooError(f"{reason} It can still play as an AgentBot.")
        super().__init__(game, list(range(game.num_players())))
        self._probabilities = likelihood_of(self.agent).probabilities

    def action_probabilities(self, state: SpielState, player_id: Seat | None = None) -> dict[int, float]:
        chances = self._probabilities(*_decision(self.agent, state, player_id))[0].astype(np.float64)
        legal = state.legal_actions()
        return dict(zip(legal, (chances[legal] / chances[legal].sum()).tolist(), strict=True))


class AgentBot(pyspiel.Bot):  # type: ignore[misc]
    """An agent, or its name, as a bot for any seat."""

    def __init__(self, game: SpielGame, agent: Any, *, seed: int | None = None) -> None:
        super().__init__()
        self.agent = _agent_for(game, agent, seed)

    def step(self, state: SpielState) -> int:
        return int(self.agent.choose(*_decision(self.agent, state, None))[0])

    def restart_at(self, state: SpielState) -> None:
        """An agent keeps nothing between moves."""


def _require_ours(game: SpielGame) -> None:
    if not isinstance(game, SpielGame):
        raise CardzooError(f"Expected a game from cardzoo.to_openspiel, not {brief(game)}.")


def _agent_for(game: SpielGame, agent: Any, seed: int | None) -> Agent:
    _require_ours(game)
    return as_agent(agent, game.game, game.options, seed)


def _decision(agent: Agent, state: SpielState, seat: Seat | None) -> Sights:
    player = state.current_player()
    if player < 0 or seat not in (None, player):
        raise CardzooError(f"{agent.name} can only choose for a seat that is on turn.")
    observation, mask = state.observe(player)
    return observation[None], mask[None], state.seen_by(player)[None].copy() if agent.wants_history else None


class OpenSpielAgent(Agent):
    """OpenSpiel's policy or bot, or a list with one for each seat, as our agent.

    It is shown a sampled state with the seat's information state, never the real one. A bot is not told of
    other moves, so it must choose from that state alone.
    """

    mode = "sampled"
    wants_history = True

    def __init__(self, game: SpielGame, player: Any, *, seed: int | None = None) -> None:
        _require_ours(game)
        players = list(player) if isinstance(player, Sequence) else [player] * game.num_players()
        if len(players) != game.num_players() or not all(map(_can_play, players)):
            raise CardzooError(
                f"Expected OpenSpiel's policy or bot, or a list of {game.num_players()}, not {brief(player)}."
            )
        super().__init__(f"OpenSpiel's {type(players[0]).__name__}", game.game, seed)
        self._spiel, self._players, self.options = game, players, game.options.non_default_options()

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        return drawn(self.action_probabilities(observations, masks, histories), self.rng.random(len(masks)))

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        """For a bot that provides no policy, all of the weight is on the move that it makes this time."""
        assert histories is not None
        chances = np.zeros(masks.shape, np.float32)
        for row, state in enumerate(self._spiel.sample_states(observations, histories, self.rng)):
            answer = _answer(self._players[state.current_player()], state)
            chances[row, list(answer)] = list(answer.values())
        return chances


def _answer(player: Any, state: SpielState) -> dict[int, float]:
    if not hasattr(player, "step"):
        return dict(player.action_probabilities(state))
    if isinstance(player, pyspiel.Bot) and player.provides_policy():
        return dict(player.get_policy(state))
    return {player.step(state): 1}


def _can_play(player: Any) -> bool:
    return hasattr(player, "step") or hasattr(player, "action_probabilities")


class _Ismcts(OpenSpielAgent):
    draws_its_moves = True

    def __init__(self, game: SpielGame, simulations: int, seed: int | None) -> None:
        self._stream = np.random.RandomState()
        rollouts = RandomRolloutEvaluator(random_state=self._stream)
        bot = ISMCTSBot(game, rollouts, game.options.typical_payoff(), simulations, random_state=self._stream)
        # Its own sampler takes no seed.
        bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, self._stream.uniform))
        super().__init__(game, bot, seed=seed)

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> Chances:
        self._stream.seed(self.rng.integers(2**32))
        return super().action_probabilities(observations, masks, histories)


def ismcts(game: str, *, seed: int | None = None, simulations: int = 100, **options: Any) -> Agent:
    """OpenSpiel's ISMCTS with random playouts, for the name `py:cardzoo.baselines.openspiel:ismcts`."""
    return _Ismcts(to_openspiel(game, options=options), whole_number("simulations", simulations, 2), seed)
