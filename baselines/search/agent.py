"""The `search` agent."""

import hashlib

import numpy as np
from pydantic import Field

from cardzoo.baselines.agent import Agent
from cardzoo.baselines.search.ismcts import ismcts_for, new_tree
from cardzoo.baselines.search.pimc import NODES_PER_PLAYOUT, solved_for
from cardzoo.baselines.search.rollout import rollout_for
from cardzoo.baselines.search.tactics import Method
from cardzoo.baselines.search.worlds import new_desk, tactics_of, worlds_for
from cardzoo.baselines.solvers.memory import new_memory
from cardzoo.baselines.solvers.solver import why_unsolvable
from cardzoo.envs.compiled.records import Actions, Features
from cardzoo.envs.drivers import Indices, Masks
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.game import Game, GameOptions
from cardzoo.envs.observations import require_unit_range
from cardzoo.envs.settings import Int, Settings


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
        tactics = tactics_of(game)
        self.rules, self.guide = options, guide
        self.method = settings.method or tactics.method
        self.budget = settings.budget or tactics.budget(options)
        refusal = why_unsolvable(game, options)
        if self.method == "pimc" and refusal is not None:
            raise CardzooError(f"The search method 'pimc' needs a solver. {refusal}")
        self.can_solve = refusal is None
        self._key = self.rng.bytes(16)

    def reseed(self, seed: int) -> None:
        super().reseed(seed)
        self.guide.reseed(seed)
        self._key = self.rng.bytes(16)

    def choose(self, observations: Features, masks: Masks) -> Indices:
        require_unit_range(observations)
        thinker, priors = _Thinker(self), self.guide.weigh(observations, masks)
        allowed = (masks != 0) @ (1 << np.arange(masks.shape[1], dtype=np.int64))
        actions = np.empty(len(masks), np.int64)
        # Row by row from Python, which costs little beside a search and lets Ctrl-C through.
        for row, wanted in enumerate(allowed.tolist()):
            digest = hashlib.blake2b(observations[row].tobytes(), digest_size=8, key=self._key).digest()
            if wanted & ~thinker.look(observations[row], priors[row], int.from_bytes(digest, "little")):
                raise CardzooError(
                    f"{self.name} found no game that fits row {row}. Do the observation and the mask belong "
                    f"together, in a game of {self.game.id} with the options that the agent was loaded for?"
                )
            actions[row] = thinker.decide(wanted)
        return actions


class _Thinker:
    """The working space of one call, so that the agent itself can be copied, or shared among threads."""

    def __init__(self, agent: SearchAgent) -> None:
        self.game, self.method, self.budget = agent.game, agent.method, agent.budget
        self.nodes = agent.budget * NODES_PER_PLAYOUT
        self.desk = new_desk(agent.game, agent.rules)
        self.tree = new_tree(agent.budget if agent.method in ("ismcts", "guided") else 0)
        self.solved = solved_for(agent.game) if agent.can_solve else None
        self.memory = new_memory(self.desk.states.dtype, self.nodes if agent.can_solve else 0)
        self.found = np.zeros((len(self.desk.prior), 2), np.int64)

    def look(self, observation: Features, prior: Features, seed: int) -> Actions:
        """Take up a new decision, and return the actions that are legal in it."""
        self.desk.observation[:], self.desk.prior[:], self.desk.stream[0] = observation, prior, seed
        return worlds_for(self.game).take_up(self.desk)

    def decide(self, actions: Actions) -> int:
        desk, totals = self.desk, np.zeros(len(self.found))
        if actions.bit_count() == 1:
            return actions.bit_length() - 1
        if self.solved is not None:
            if perfect := self.solved.perfect_actions(desk, actions, self.nodes, self.memory, self.found):
                # Of equally good actions, the one that does best against `rule`. One world needs no budget.
                return rollout_for(self.game)(desk, perfect, 0, totals)
            if self.method == "pimc":
                return self.solved.pimc(desk, actions, self.nodes, self.memory, self.found, totals)
        if self.method == "rollout":
            return rollout_for(self.game)(desk, actions, self.budget, totals)
        return ismcts_for(self.game)(desk, actions, self.budget, self.tree, self.method == "guided")
