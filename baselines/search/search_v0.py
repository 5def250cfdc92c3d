"""The `search` agent."""

import hashlib

import numpy as np
from pydantic import Field

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.determinize import (
    NODES_PER_PLAYOUT,
    determinizer_for,
    new_workspace,
    rollout_for,
    solver_search_for,
)
from cardzoo.baselines.search.ismcts import ismcts_for, new_tree
from cardzoo.baselines.search.solver import new_solver_workspace, why_unsolvable
from cardzoo.baselines.search.tactics import Method, tactics_for
from cardzoo.envs.arrays import Actions, Features, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Int, Settings
from cardzoo.envs.validation import require_unit_range


class SearchSettings(Settings):
    budget: Int | None = Field(default=None, ge=1, le=10_000_000)
    """The playouts for one move. By default, a few milliseconds' worth."""
    method: Method | None = None
    """By default, the best for the game."""
    guide: str | None = None
    """The agent whose actions are favoured. By default `rule`, or `random` in a game without one."""


class SearchAgent(Agent):
    """Its move depends only on its seed, the observation and the mask, and not on the rest of the batch."""

    def __init__(
        self,
        name: str,
        game: Game,
        options: GameOptions,
        seed: int | None,
        settings: SearchSettings,
        guide: Agent,
    ) -> None:
        super().__init__(name, game, seed)
        tactics = tactics_for(game)
        self.rules, self.settings, self.guide = options, settings, guide
        self.wants_history = guide.wants_history
        self.method = settings.method or tactics.method
        self.budget = settings.budget or tactics.budget(options)
        refusal = why_unsolvable(game, options)
        if self.method == "pimc" and refusal is not None:
            raise CardzooError(f"The search method 'pimc' needs a solver. {refusal}")
        self.can_solve = refusal is None
        self._key = self.rng.bytes(16)

    def for_options(self, options: GameOptions, guide: Agent) -> "SearchAgent":
        """One with the same name, settings and seed."""
        other = SearchAgent(self.name, self.game, options, 0, self.settings, guide)
        other._key = self._key
        return other

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.guide.reseed(seed)
        self._key = self.rng.bytes(16)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        require_unit_range(observations)
        search, priors = _Search(self), self.guide.action_probabilities(observations, masks, histories)
        allowed = (masks != 0) @ (1 << np.arange(masks.shape[1], dtype=np.int64))
        actions = np.empty(len(masks), np.int64)
        # Row by row from Python, which costs little beside a search and lets Ctrl-C through.
        for row, wanted in enumerate(allowed.tolist()):
            digest = hashlib.blake2b(observations[row].tobytes(), digest_size=8, key=self._key).digest()
            seed = int.from_bytes(digest, "little")
            if wanted & ~search.begin_decision(observations[row], priors[row], seed):
                raise CardzooError(
                    f"{self.name} found no game that fits row {row}. Do the observation and the mask belong "
                    f"together, in a game of {self.game.id} with the options that the agent was loaded for?"
                )
            actions[row] = search.decide(wanted)
        return actions


class _Search:
    """The working space of one call, so that the agent itself can be copied, or shared among threads."""

    def __init__(self, agent: SearchAgent) -> None:
        self.game, self.method, self.budget = agent.game, agent.method, agent.budget
        self.nodes = agent.budget * NODES_PER_PLAYOUT
        self.workspace = new_workspace(agent.game, agent.rules)
        self.tree = new_tree(agent.budget if agent.method in ("ismcts", "guided") else 0)
        self.solver_search = solver_search_for(agent.game) if agent.can_solve else None
        self.solver_workspace = new_solver_workspace(
            self.workspace.states.dtype, self.nodes if agent.can_solve else 0
        )
        self.bounds = np.zeros((len(self.workspace.prior), 2), np.int64)

    def begin_decision(self, observation: Features, prior: Features, seed: int) -> Actions:
        """Returns the actions that are legal in it."""
        self.workspace.observation[:], self.workspace.prior[:] = observation, prior
        self.workspace.stream[0] = seed
        return determinizer_for(self.game).begin_decision(self.workspace)

    def decide(self, actions: Actions) -> int:
        workspace, totals = self.workspace, np.zeros(len(self.bounds))
        if actions.bit_count() == 1:
            return actions.bit_length() - 1
        if self.solver_search is not None:
            if perfect := self.solver_search.perfect_actions(
                workspace, actions, self.nodes, self.solver_workspace, self.bounds
            ):
                # Of equally good actions, the one that does best against `rule`. One world needs no budget.
                return rollout_for(self.game)(workspace, perfect, 0, totals)
            if self.method == "pimc":
                return self.solver_search.pimc(
                    workspace, actions, self.nodes, self.solver_workspace, self.bounds, totals
                )
        if self.method == "rollout":
            return rollout_for(self.game)(workspace, actions, self.budget, totals)
        return ismcts_for(self.game)(workspace, actions, self.budget, self.tree, self.method == "guided")
