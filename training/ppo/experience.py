"""The learner's decisions, each chained to the same seat's next one.

Turns don't alternate, so the row after a decision is seldom its successor. A decision stays *open* until its
seat decides again or the game ends. Open ones wait for the next batch: none is dropped or cut short.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.compiled.structs import NONE, Features
from cardzoo.envs.play.drivers import Flags, Indices, Rewards

OPEN, FINAL = -1, -2
"""In place of a successor's row."""


class Experience:
    """Rows are in order of time. Only the first `size` are in use."""

    def __init__(
        self,
        capacity: int,
        envs: int,
        seats: int,
        inputs: int,
        actions: int,
        *,
        events: int = 0,
        cards: int = 0,
    ) -> None:
        self.size = 0
        self.inputs = np.zeros((capacity, inputs), np.float32)
        self.masks = np.zeros((capacity, actions), np.int8)
        self.actions = np.zeros(capacity, np.int64)
        self.log_probs = np.zeros(capacity, np.float32)
        self.values = np.zeros(capacity, np.float32)
        self.successors = np.zeros(capacity, np.int64)
        self.rewards = np.zeros(capacity, np.float32)
        """The payoff after a FINAL decision."""
        self.events = np.zeros((capacity, events, 3), np.int8) if events else None
        """The histories, for a network that reads them as a sequence."""
        self.places = np.zeros((capacity, cards), np.int8) if cards else None
        """Where the unseen cards were, for a network that predicts it."""
        self.latest = np.full((envs, seats), NONE, np.int64)
        """The row of each seat's open decision."""

    def add(self, envs: Indices, players: Indices) -> slice:
        """Rows for decisions at `envs`, by the seats `players[envs]`, for the caller to fill."""
        rows = slice(self.size, self.size + len(envs))
        if rows.stop > len(self.actions):
            raise OverflowError(f"No room for {rows.stop} decisions.")
        _chain(self.latest, self.successors, envs, players, self.size)
        self.size, self.rewards[rows] = rows.stop, 0
        return rows

    def settle(self, done: Flags, rewards: Rewards) -> None:
        """Where a game has ended, pay each seat's last decision, whoever made the last move."""
        _settle(self.latest, self.successors, self.rewards, done, rewards)

    def closed_rows(self) -> Indices:
        return np.flatnonzero(self.successors[: self.size] != OPEN)

    def advantages(self, gae_lambda: float) -> Features:
        """GAE without discount for each row, and 0 for open ones."""
        advantages = np.zeros(self.size, np.float32)
        _advantages(self.successors, self.rewards, self.values, gae_lambda, advantages)
        return advantages

    def keep_only_open(self) -> None:
        waiting = self.latest != NONE
        rows = self.latest[waiting]
        self.size = len(rows)
        first = rows.min(initial=self.size)
        for column in self._columns().values():
            # `take` copies twice if it must check indices, or if its source overlaps `out`: it seldom
            # does from `first` on.
            column[first:].take(rows - first, axis=0, out=column[: self.size], mode="clip")
        self.latest[waiting] = np.arange(self.size)

    def _columns(self) -> dict[str, NDArray[Any]]:
        names = ("inputs", "masks", "actions", "log_probs", "values", "successors", "rewards")
        columns = {name: getattr(self, name) for name in (*names, "events", "places")}
        return {name: column for name, column in columns.items() if column is not None}

    def snapshot(self) -> dict[str, NDArray[Any]]:
        rows = {name: column[: self.size].copy() for name, column in self._columns().items()}
        return rows | {"latest": self.latest.copy()}

    def restore(self, snapshot: dict[str, NDArray[Any]]) -> None:
        self.size = len(snapshot["actions"])
        self.latest[:] = snapshot["latest"]
        for name, column in self._columns().items():
            column[: self.size] = snapshot[name]


@kernel
def _chain(latest: Indices, successors: Indices, envs: Indices, players: Indices, first_row: int) -> None:
    for offset, env in enumerate(envs):
        row, seat = first_row + offset, players[env]
        if latest[env, seat] != NONE:
            successors[latest[env, seat]] = row
        latest[env, seat] = row
        successors[row] = OPEN


@kernel
def _settle(latest: Indices, successors: Indices, paid: Features, done: Flags, rewards: Rewards) -> None:
    for env in range(len(done)):
        if done[env]:
            for seat in range(latest.shape[1]):
                row = latest[env, seat]
                if row != NONE:  # a seat may never have moved
                    successors[row], paid[row] = FINAL, rewards[env, seat]
                    latest[env, seat] = NONE


@kernel
def _advantages(
    successors: Indices, rewards: Features, values: Features, gae_lambda: float, advantages: Features
) -> None:
    for row in range(len(advantages) - 1, -1, -1):
        successor = successors[row]
        if successor == FINAL:
            advantages[row] = rewards[row] - values[row]
        elif successor != OPEN:
            advantages[row] = values[successor] - values[row] + gae_lambda * advantages[successor]
