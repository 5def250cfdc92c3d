"""The learner's decisions, as tensors [P + T, N], each chained to the same seat's next one.

N is the number of games, T of steps in a rollout and P of seats. Turns don't alternate, so the slot after a
decision is seldom its successor. A decision stays *open* until its seat decides again or the game ends. Open
ones move to the first P slots, one for each seat, and wait for the next rollout. So none is dropped.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from cardzoo.envs.arrays import NONE, Array, Features, Indices
from cardzoo.envs.kernels.cpu import Device, each_row
from cardzoo.envs.kernels.jit import kernel

OPEN, FINAL, EMPTY = -1, -2, -3
"""In place of a successor's slot. A slot is EMPTY if the learner was not on turn."""
Column = tuple[tuple[int, ...], torch.dtype]
"""The shape and type of what one decision holds."""


class Experience:
    def __init__(
        self, steps: int, games: int, seats: int, seen: Mapping[str, Column], device: Device
    ) -> None:
        """`seen` has what is kept of each decision's position: `inputs`, `masks` and any more."""
        self.device, self.seats = device, seats
        self.latest = torch.as_tensor(device.array(np.full((games, seats), NONE)))
        """[N, P]: the slot of each seat's open decision."""

        def zeros(shape: tuple[int, ...] = (), dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(seats + steps, games, *shape, dtype=dtype, device=self.latest.device)

        self.columns = {name: zeros(*column) for name, column in seen.items()}
        self.columns |= {"actions": zeros(dtype=torch.int64), "log_probs": zeros(), "values": zeros()}
        self.successors, self.rewards = zeros(dtype=torch.int64).fill_(EMPTY), zeros()
        """`rewards` has the payoff after a FINAL decision."""
        self.new_slots = range(seats, seats + steps)

    @property
    def closed(self) -> Tensor:
        return (self.successors >= 0) | (self.successors == FINAL)

    def advantages(self, gae_lambda: float) -> Tensor:
        """GAE without discount for each closed decision, and 0 in other slots."""
        advantages = torch.zeros_like(self.rewards)
        decay = np.full(1, gae_lambda, np.float32)
        arrays = self.successors, self.rewards, self.columns["values"], decay, advantages
        self.device.launch(_advantages, len(self.latest), *map(self.device.array, arrays))
        return advantages

    def carry_over(self) -> None:
        """Keep only the open decisions, each in its seat's slot."""
        is_open, games = self.latest != NONE, len(self.latest)
        rows = (self.latest.clamp(min=0).T * games + torch.arange(games, device=is_open.device)).flatten()
        for column in self.columns.values():
            column[: self.seats].flatten(0, 1).copy_(column.flatten(0, 1).index_select(0, rows))
        self._mark_open(is_open)

    def _mark_open(self, is_open: Tensor) -> None:
        self.latest[:] = torch.where(is_open, torch.arange(self.seats, device=is_open.device), NONE)
        self.successors[: self.seats] = torch.where(is_open.T, OPEN, EMPTY)
        self.successors[self.seats :] = EMPTY

    def snapshot(self) -> dict[str, Array]:
        """After `carry_over`: a row for each open decision, and in `latest` which row is whose."""
        is_open = self.latest != NONE
        columns = self.columns | {"successors": self.successors, "rewards": torch.zeros_like(self.rewards)}
        rows = {name: column[: self.seats].transpose(0, 1)[is_open] for name, column in columns.items()}
        rows["latest"] = torch.where(is_open, is_open.flatten().cumsum(0).view_as(is_open) - 1, NONE)
        rows["inputs"], rows["masks"] = rows["inputs"].float(), rows["masks"].to(torch.int8)
        return {name: each.cpu().numpy() for name, each in rows.items()}

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        latest, masks = snapshot["latest"], snapshot["masks"]
        rows = latest[latest != NONE]
        if not (
            latest.shape == self.latest.shape
            and np.array_equal(rows, np.arange(len(masks)))
            and (snapshot["successors"] == OPEN).all()
            and np.isin(snapshot["actions"], range(masks.shape[1])).all()
            and masks.any(axis=1).all()
        ):
            raise ValueError("its open decisions are not those of its games")
        is_open = torch.from_numpy(latest != NONE).to(self.latest.device)
        for name, column in self.columns.items():
            column[: self.seats].transpose(0, 1)[is_open] = torch.from_numpy(snapshot[name]).to(column)
        self._mark_open(is_open)


@kernel
def add_decision(latest: Indices, successors: Indices, slot: int, game: int, seat: int) -> None:
    if latest[game, seat] != NONE:
        successors[latest[game, seat], game] = slot
    latest[game, seat], successors[slot, game] = slot, OPEN


@kernel
def pay_decision(
    latest: Indices, successors: Indices, rewards: Features, game: int, seat: int, payoff: float
) -> None:
    """At the end of a game, whoever made the last move. A seat may never have moved."""
    slot = latest[game, seat]
    if slot != NONE:
        successors[slot, game], rewards[slot, game], latest[game, seat] = FINAL, payoff, NONE


@kernel
def _advantages(
    successors: Indices, rewards: Features, values: Features, gae_lambda: Features, out: Features
) -> None:
    for game in each_row(0, out.shape[1]):
        for slot in range(len(out) - 1, -1, -1):
            successor = successors[slot, game]
            if successor == FINAL:
                out[slot, game] = rewards[slot, game] - values[slot, game]
            elif successor >= 0:
                surprise = values[successor, game] - values[slot, game]
                out[slot, game] = surprise + gae_lambda[0] * out[successor, game]
