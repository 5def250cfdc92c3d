"""A CUDA GPU as torch sees it: tensors for kernels, and graphs that replay many launches as one."""

import logging
from collections.abc import Callable
from functools import cache, partial
from importlib.util import find_spec
from typing import Any, TypeVar, cast

import numpy as np
import torch
from numpy.typing import DTypeLike

from cardzoo.envs.arrays import Array
from cardzoo.envs.errors import CardzooError, brief
from cardzoo.envs.kernels.cpu import CPU, Device, NotForGpuError
from cardzoo.envs.kernels.jit import collector_paused
from cardzoo.envs.states import StateBatch

Function = TypeVar("Function", bound=Callable[..., Any])
INSTALL_EXTRA = 'Games on a GPU need the extra `cuda`. In the clone: pip install ".[cuda]"'
_STEPS_WORTH_COMPILING = 500_000_000
"""On a GPU, `torch.compile` takes some 20 seconds, and saves a fifth of the time after that."""
_GAMES_COMPARED, _STEPS_COMPARED = 512, 48


def has_extra() -> bool:
    return find_spec("numba_cuda") is not None


def gpu_for_games(name: Any) -> "Gpu":
    """The GPU that a user names, as torch would: `cuda` or `cuda:1`."""
    kind, colon, number = str(name).partition(":")
    if kind != "cuda" or (colon and not number.isdecimal()):
        raise CardzooError(f"device must be 'cpu', 'cuda' or such as 'cuda:1', not {brief(name)}.")
    missing = [] if has_extra() else [INSTALL_EXTRA]
    if not torch.cuda.is_available():
        needs = (
            f"an NVIDIA GPU, its driver and a CUDA build of torch, and torch {torch.__version__} finds none"
        )
        missing.insert(0, f"device='cuda' needs {needs}.")
    if missing:
        raise CardzooError(" ".join(missing))
    index = int(number) if number else torch.cuda.current_device()
    if index >= torch.cuda.device_count():
        raise CardzooError(f"There is no {name}: torch finds {torch.cuda.device_count()} GPU(s).")
    return _gpu(index)


@cache
def _gpu(index: int) -> "Gpu":
    return Gpu(torch.device("cuda", index))


class Gpu(Device):
    """Its arrays are tensors. Structs are rows of bytes, which carry their NumPy type as `struct`."""

    def __init__(self, device: torch.device) -> None:
        from cardzoo.envs.kernels import cuda  # it needs the extra

        self.torch_device, self._cuda = device, cuda

    def array(self, values: Any) -> Any:
        if isinstance(values, np.ndarray) and values.dtype.names:
            structs = self.array(values.view(np.uint8).reshape(len(values), -1))
            structs.struct = values.dtype
            return structs
        return torch.as_tensor(values, device=self.torch_device)

    def host(self, array: Any) -> Array:
        values: Array = array.cpu().numpy()
        return values.view(array.struct)[:, 0] if hasattr(array, "struct") else values

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike, *, by_cell: bool = False) -> Any:
        """Neighbouring threads should write side by side, so for `each_row` the rows are innermost."""
        empty = partial(torch.empty, dtype=_torch_type(np.dtype(dtype)), device=self.torch_device)
        return empty(shape) if by_cell else empty((*shape[1:], shape[0])).movedim(-1, 0)

    def launch(self, function: Callable[..., None], threads: int, *arguments: Any) -> None:
        with torch.cuda.device(self.torch_device):
            stream = torch.cuda.current_stream().cuda_stream
            _launcher(self)(function, threads, tuple(map(self._describe, arguments)), stream)

    def _describe(self, tensor: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):
            return tensor
        if (struct := getattr(tensor, "struct", None)) is not None:
            return self._cuda.GpuArray(tensor.data_ptr(), struct, (len(tensor),), (struct.itemsize,))
        dtype = _numpy_type(tensor.dtype)
        strides = tuple(each * dtype.itemsize for each in tensor.stride())
        return self._cuda.GpuArray(tensor.data_ptr(), dtype, tensor.shape, strides)

    def is_capturing(self) -> bool:
        return torch.cuda.is_current_stream_capturing()

    def __reduce__(self) -> Any:
        return _gpu, (self.torch_device.index,)


@cache
def _launcher(gpu: Gpu) -> Any:
    return gpu._cuda.Launcher(torch.cuda.get_device_capability(gpu.torch_device))


@cache
def _torch_type(dtype: np.dtype[Any]) -> torch.dtype:
    return torch.from_numpy(np.empty(0, dtype)).dtype


@cache
def _numpy_type(dtype: torch.dtype) -> np.dtype[Any]:
    return np.dtype(str(dtype).removeprefix("torch."))


class Acceleration:
    """Ways to speed up a function that a run calls again and again. Without a GPU there are none."""

    device: Device = CPU
    """Where the games are."""
    needs_fixed_shapes = False

    def graphed(self, function: Function, capturable: bool) -> Function:
        return function

    def fused(self, function: Function, capturable: bool) -> Function:
        return function


class CudaGraphs(Acceleration):
    """Launching many small kernels from Python is too slow, so they are captured once and replayed."""

    needs_fixed_shapes = True

    def __init__(self, gpu: Gpu, *, compiles: bool) -> None:
        self._stream, self._pool = torch.cuda.Stream(gpu.torch_device), torch.cuda.graph_pool_handle()  # type: ignore[no-untyped-call]
        self.device, self._compiles = gpu, compiles

    def graphed(self, function: Function, capturable: bool) -> Function:
        """For each value of its arguments: the first call runs it, and later ones replay its graph.

        A capturable function returns nothing, never waits for the GPU, and always uses the same tensors.
        """
        graphs: dict[tuple[Any, ...], torch.cuda.CUDAGraph | None] = {}

        def call(*arguments: Any) -> None:
            if arguments not in graphs:
                self._on_own_stream(partial(function, *arguments))  # which compiles all that it needs
                graphs[arguments] = None
                return
            if (graph := graphs[arguments]) is None:
                graph = graphs[arguments] = torch.cuda.CUDAGraph()
                self._on_own_stream(partial(self._capture, graph, partial(function, *arguments)))
            graph.replay()

        return cast(Function, call) if capturable else function

    def fused(self, function: Function, capturable: bool) -> Function:
        return _compiled(function) if capturable and self._compiles else function

    def _on_own_stream(self, work: Callable[[], None]) -> None:
        """The default stream can't be captured."""
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream):
            work()
        torch.cuda.current_stream().wait_stream(self._stream)

    def _capture(self, graph: torch.cuda.CUDAGraph, work: Callable[[], None]) -> None:
        with collector_paused():  # freeing an old graph would spoil this one
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()


def acceleration_for(
    games: StateBatch, device: torch.device, steps: int, *, whole_tables: bool
) -> Acceleration:
    """For a run whose network is on `device`. Its games go there too, if they then play as on the CPU."""
    if device.type != "cuda":
        return Acceleration()
    try:
        gpu = gpu_for_games(device)
        require_same_play(games, gpu, whole_tables=whole_tables)
    except CardzooError as error:
        logging.getLogger("cardzoo").warning("The games run on the CPU, which is far slower. %s", error)
        return Acceleration()
    return CudaGraphs(gpu, compiles=steps >= _STEPS_WORTH_COMPILING)


def require_same_play(games: StateBatch, device: Device, *, whole_tables: bool) -> None:
    """Compare some random steps of copies of the `games`."""
    rows, rng = np.linspace(0, len(games.all) - 1, _GAMES_COMPARED).astype(np.int64), np.random.default_rng(0)
    here, there = games.take(rows), games.take(rows).on(device)
    expected, found = (each.observe_into(each.empty_step()) for each in (here, there))
    for _ in range(_STEPS_COMPARED):
        pairs: list[tuple[Any, Any]] = [*zip(expected, found, strict=True)]
        if games.logs is not None:
            pairs.append((here.history(here.all), there.history(there.all)))
        if whole_tables:
            pairs.append((here.observe_whole_tables("mover"), there.observe_whole_tables("mover")))
        if not all(np.array_equal(ours, device.host(theirs)) for ours, theirs in pairs):
            raise NotForGpuError(f"On this GPU, {games.game.id} does not give the CPU's arrays.")
        actions = (rng.uniform(1, 2, expected.action_mask.shape) * expected.action_mask).argmax(axis=1)
        here.advance(actions, expected)
        there.advance(device.array(actions), found)


def _compiled(function: Function) -> Function:
    """`torch.compile`, if that works here: it needs a C compiler."""
    chosen: Callable[..., Any] = torch.compile(function, dynamic=False)

    def call(*arguments: Any) -> Any:
        nonlocal chosen
        try:
            return chosen(*arguments)
        except torch._dynamo.exc.TorchDynamoException as error:
            cause = str(error).strip().partition("\n")[0]
            logging.getLogger("cardzoo").warning("torch.compile failed, so this run is slower: %s", cause)
            chosen = function
            return chosen(*arguments)

    return cast(Function, call)
