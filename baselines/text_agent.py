"""An agent that asks for each move in words: a language model, or anything else that answers text."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NoReturn

import numpy as np

from cardzoo.baselines.agent import FORFEIT, Agent, Fault
from cardzoo.envs.arrays import Features, Histories, Indices, Masks
from cardzoo.envs.errors import CardzooError, brief, whole_number
from cardzoo.envs.game import Game
from cardzoo.envs.options import AnyOptions, takes_options
from cardzoo.envs.text.prompts import to_text

_QUOTED = 500
"""So many characters from the end of an unusable reply are shown to its author again."""


class TextAgent(Agent):
    """Plays by `reply(prompt) -> str`, which is called from up to `workers` threads at once.

    Each prompt stands alone, and begins with the rules. A forced move is made without asking. After an
    unusable reply it asks again with the reason, and `attempts` of those for one move are a fault.
    """

    mode = "custom"

    @takes_options
    def __init__(
        self,
        reply: Callable[[str], str],
        game: str | Game,
        *,
        workers: int = 8,
        attempts: int = 3,
        name: str = "text",
        options: AnyOptions = None,
        **keywords: Any,
    ) -> None:
        self.text = to_text(game, options=options)
        if not callable(reply):
            raise CardzooError(f"reply must be a function from a prompt to a string, not {brief(reply)}.")
        super().__init__(name, self.text.game, 0)
        self.options = self.text.options.non_default_options()
        self.wants_history = self.game.load_engine().history is not None
        self.reply = reply
        self.workers = whole_number("workers", workers, 1, 1000)
        self.attempts = whole_number("attempts", attempts, 1, 100)

    def choose(self, observations: Features, masks: Masks, histories: Histories | None = None) -> Indices:
        actions = np.where(np.count_nonzero(masks, axis=1) == 1, masks.argmax(axis=1), FORFEIT)
        rows = np.flatnonzero(actions == FORFEIT)

        def ask(row: int) -> tuple[int, list[str]]:
            history = None if histories is None else histories[row]
            return self._ask(self.text.prompt(observations[row], masks[row], history), masks[row])

        pool, fault = ThreadPoolExecutor(self.workers), ""
        try:
            for row, (action, complaints) in zip(rows, pool.map(ask, rows), strict=True):
                actions[row] = action
                self.tallies["replies"] += len(complaints) + (action != FORFEIT)
                self.tallies["unusable replies"] += len(complaints)
                if action == FORFEIT and not fault:
                    fault = f"{self.name} gave no usable reply in {self.attempts} tries. {complaints[-1]}"
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # after an error, pay for no further calls
        if fault:
            raise Fault(fault, actions)
        return actions

    def action_probabilities(
        self, observations: Features, masks: Masks, histories: Histories | None = None
    ) -> NoReturn:
        raise CardzooError(f"{self.name} answers in words, so the probabilities of its moves are not known.")

    def _ask(self, prompt: str, mask: Masks) -> tuple[int, list[str]]:
        """The action or FORFEIT, and what was wrong with each unusable reply."""
        complaints: list[str] = []
        while len(complaints) < self.attempts:
            reply = self.reply("\n\n".join([self.text.rules, prompt, *complaints]))
            if not isinstance(reply, str):
                raise CardzooError(f"{self.name}'s reply() must return a string, not {brief(reply)}.")
            try:
                return self.text.parse(reply, mask), complaints
            except CardzooError as error:
                complaints.append(f"You replied {reply[-_QUOTED:]!r}. {error}")
        return FORFEIT, complaints
