"""`cardzoo.make_batch`, on the CPU or on a GPU. Only a GPU loads torch."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cardzoo.envs.arrays import Flags, Indices
from cardzoo.envs.batch import BatchEnv
from cardzoo.envs.errors import IllegalActionError
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.kernels.bits import has
from cardzoo.envs.kernels.cpu import CPU, each_row
from cardzoo.envs.kernels.jit import kernel
from cardzoo.envs.options import AnyOptions, takes_options
from cardzoo.envs.states import BatchStep
from cardzoo.envs.validation import action_array, illegal_action
from cardzoo.envs.view import agent_name

if TYPE_CHECKING:
    import torch

    from cardzoo.training.gpu import Gpu


@takes_options
def make_batch(
    game: str | Game,
    num_envs: int,
    *,
    seed: int | None = None,
    threads: int = 1,
    copy: bool = True,
    history: bool = False,
    device: "str | torch.device" = "cpu",
    options: AnyOptions = None,
    **keywords: Any,
) -> BatchEnv:
    """`num_envs` games that step together and deal again as they end.

    Results depend on neither `threads` nor `device`. With `copy=False` each step overwrites the last one's
    arrays. With `history=True`, `history()` gives the order of play. With `device="cuda"`, the games are on
    the GPU, and all arrays are torch tensors there.
    """
    game = find_game(game)
    parsed = game.parse_options(options)
    if str(device) == "cpu":
        return BatchEnv(game, num_envs, parsed, seed=seed, threads=threads, copy=copy, history=history)
    from cardzoo.training.gpu import gpu_for_games

    gpu = gpu_for_games(device)
    return GpuBatchEnv(
        game, num_envs, parsed, seed=seed, threads=threads, copy=copy, history=history, device=gpu
    )


class GpuBatchEnv(BatchEnv):
    """A CUDA graph can't raise. So an illegal action halts the games, until a call from Python raises."""

    def __init__(self, *arguments: Any, device: "Gpu", **named: Any) -> None:
        super().__init__(*arguments, device=device, **named)
        self._gpu, self._has_been_captured = device, False
        self._halted = device.array(np.zeros(1, np.bool_))
        self._refused = device.array(np.zeros((self.num_envs, 2), np.int64))
        """For each game: whether its action was refused, and which that was."""

    def _advance(self, actions: Any, out: BatchStep) -> None:
        actions = self._tensor_of(actions)
        self._gpu.launch(
            _refuse_illegal, self.num_envs, self.games.legal, actions, self._refused, self._halted
        )
        self.games.advance(actions, out, halted=self._halted)
        self._has_been_captured |= self._gpu.is_capturing()
        self._raise_if_halted()

    def _tensor_of(self, actions: Any) -> Any:
        if not getattr(actions, "is_cuda", False):
            return self._gpu.array(action_array(actions, self.num_envs))
        if actions.shape != (self.num_envs,):
            shape = tuple(actions.shape)
            raise IllegalActionError(
                f"Expected actions of shape ({self.num_envs},), one a game, not {shape}."
            )
        if "int" not in str(actions.dtype):
            raise IllegalActionError(f"Actions must be integers, not {actions.dtype}.")
        return self._gpu.array(actions).long().contiguous()

    def reset(self, *, seed: int | None = None) -> BatchStep:
        self._raise_if_halted()
        return super().reset(seed=seed)

    def _require_reset(self, call: str) -> None:
        super()._require_reset(call)
        if self._has_been_captured:
            self._raise_if_halted()

    def _raise_if_halted(self) -> None:
        if self._gpu.is_capturing() or not self._halted.item():
            return
        refused, games = self._gpu.host(self._refused).copy(), self.games.on(CPU)
        self._halted[:], self._refused[:] = False, 0
        row = refused[:, 0].argmax()
        who = f"{agent_name(games.players[row])} in game {row}"
        raise illegal_action(self.game, refused[row, 1], games.legal[row], who)


@kernel
def _refuse_illegal(legal: Indices, actions: Indices, refused: Indices, halted: Flags) -> None:
    for row in each_row(0, len(actions)):
        if not (0 <= actions[row] < 64 and has(legal[row], actions[row])) and not refused[row, 0]:
            refused[row, 0], refused[row, 1], halted[0] = 1, actions[row], True
