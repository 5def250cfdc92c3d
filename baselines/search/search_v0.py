"""The `search` agent."""

import hashlib

import numpy as np
from pydantic import Field

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.registry import cached_per_game
from cardzoo.baselines.search.determinize import (
    NODES_PER_PLAYOUT,
    Findings,
    Search,
    SearchWorkspace,
    determinizer_for,
    new_workspace,
    rollout_for,
    solver_search_for,
)
from cardzoo.baselines.search.ismcts import ismcts_for, new_tree
from cardzoo.baselines.search.solver import new_solver_workspace, why_unsolvable
from cardzoo.baselines.search.tactics import Method, tactics_for
from cardzoo.envs.arrays import NONE, Actions, Features, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game
from cardzoo.envs.kernels.bits import count, lowest
from cardzoo.envs.kernels.jit import kernel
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
        priors = self.guide.action_probabilities(observations, masks, histories)
        decide = _decider_for(self.game, self.method, self.can_solve)
        # The working space is this call's own, so that the agent can be copied, or shared among threads.
        workspace, width = new_workspace(self.game, self.rules), masks.shape[1]
        found = Findings(
            np.zeros(width),
            new_tree(self.budget if self.method in ("ismcts", "guided") else 0),
            new_solver_workspace(workspace.states.dtype, self.budget * NODES_PER_PLAYOUT * self.can_solve),
            np.zeros((width, 2), np.int64),
        )
        allowed = (masks != 0) @ (1 << np.arange(masks.shape[1], dtype=np.int64))
        actions = np.empty(len(masks), np.int64)
        # Row by row from Python, which costs little beside a search and lets Ctrl-C through.
        for row, wanted in enumerate(allowed.tolist()):
            digest = hashlib.blake2b(observations[row].tobytes(), digest_size=8, key=self._key).digest()
            workspace.stream[0] = int.from_bytes(digest, "little")
            workspace.observation[:], workspace.prior[:] = observations[row], priors[row]
            found.totals[:] = 0
            actions[row] = decide(workspace, wanted, self.budget, found)
            if actions[row] == NONE:
                raise CardzooError(
                    f"{self.name} found no game that fits row {row}. Do the observation and the mask belong "
                    f"together, in a game of {self.game.id} with the options that the agent was loaded for?"
                )
        return actions


@kernel
def _none_perfect(workspace: SearchWorkspace, actions: Actions, budget: int, found: Findings) -> int:
    return 0


@cached_per_game
def _decider_for(game: Game, method: Method, can_solve: bool) -> Search:
    """One kernel for all of a decision, so that the parts which its steps share are compiled once."""
    begin_decision, rollout = determinizer_for(game).begin_decision, rollout_for(game)
    perfect_actions = solver_search_for(game).perfect_actions if can_solve else _none_perfect
    if method == "pimc":
        search: Search = solver_search_for(game).pimc
    else:
        search = rollout if method == "rollout" else ismcts_for(game, method == "guided")

    @kernel
    def decide(workspace: SearchWorkspace, actions: Actions, budget: int, found: Findings) -> int:
        """NONE if no world fits."""
        if actions & ~begin_decision(workspace):
            return NONE
        if count(actions) == 1:
            return lowest(actions)
        perfect = perfect_actions(workspace, actions, budget, found)
        # Of equally good actions, the one that does best against `rule`. One world needs no budget.
        return rollout(workspace, perfect, 0, found) if perfect else search(workspace, actions, budget, found)

    return decide
