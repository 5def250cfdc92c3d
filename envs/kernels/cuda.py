"""Kernels on an NVIDIA GPU: the same functions, compiled by numba-cuda, with a thread for each row.

Nothing else knows that compiler. Compiling needs no GPU, and the machine code is kept in the kernel cache.
"""

import hashlib
import math
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import CellType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple
from unittest.mock import patch

import numba
import numba_cuda
import numpy as np
from cuda.bindings import driver, nvjitlink
from llvmlite import ir
from numba import cuda
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.cuda import nvvmutils
from numba.extending import intrinsic

from cardzoo.envs.arrays import Array
from cardzoo.envs.kernels import cpu
from cardzoo.envs.kernels.cache import cached_bytes
from cardzoo.envs.kernels.fingerprint import LIBRARIES, names_in
from cardzoo.envs.kernels.jit import widened

vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 names it, and NumPy 2.5 has dropped it

Capability = tuple[int, int]
_THREADS_IN_BLOCK = 64
_SHARED_BYTES = 48 * 1024
_WORD = ir.IntType(64)
_COMPILER = numba_cuda.__version__, hashlib.sha256(Path(__file__).read_bytes()).hexdigest()


class GpuArray(NamedTuple):
    address: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""


def _is_gpu() -> bool:
    return True


def _each_row(start: int, stop: int) -> range:
    row = start + cuda.grid(1)
    return range(row, min(row + 1, stop))


def _each_cell(rows: int, columns: int) -> tuple[range, range]:
    row, first = divmod(cuda.grid(1), cpu.THREADS_IN_ROW)
    return range(row, min(row + 1, rows)), range(first, columns, cpu.THREADS_IN_ROW)


@intrinsic  # type: ignore[untyped-decorator]
def _check_out(typing_context: Any, states: Any) -> Any:
    """A copy in the block's shared memory, where the flood of features can't push it out of the cache."""
    size = states.dtype.size
    stride = size // 8 | 1  # in words. An odd one spreads the threads over the banks
    block = ir.ArrayType(_WORD, stride * _THREADS_IN_BLOCK)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if 8 * block.count > _SHARED_BYTES:
            return args[0]
        shared = cgutils.add_global_variable(
            builder.module, block, builder.module.get_unique_name("states"), addrspace=3
        )
        shared.linkage, shared.initializer, shared.align = "internal", ir.Constant(block, ir.Undefined), 8
        start = builder.mul(builder.zext(nvvmutils.call_sreg(builder, "tid.x"), _WORD), _WORD(stride))
        own = builder.gep(builder.addrspacecast(shared, block.as_pointer()), [_WORD(0), start])
        copy = context.make_array(states)(context, builder, args[0])
        cpu.copy_words(builder, own, copy.data, size)
        copy.data = builder.bitcast(own, copy.data.type)
        return copy._getvalue()

    return states(states), generate


@intrinsic  # type: ignore[untyped-decorator]
def _check_in(typing_context: Any, states: Any, checked_out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target, source = (context.make_array(states)(context, builder, each).data for each in args)
        cpu.copy_words(builder, target, source, states.dtype.size)
        return context.get_dummy_value()

    return numba.none(states, checked_out), generate


def _write_set(out: Array, start: int, size: int, bits: int) -> None:
    for member in range(size):
        out[start + member] = 1 if (bits >> member) & 1 else 0


def _read_set(features: Array, start: int, size: int) -> int:
    bits = 0
    for member in range(size):
        bits |= int(features[start + member] != 0) << member
    return bits


def _from_nth(bits: int, index: int) -> int:
    for _ in range(index):
        bits &= bits - 1
    return bits


def _prefetch(array: Array, start: int, stop: int) -> None:
    """Other threads run while one waits for memory."""


_TWINS: dict[int, Any] = {
    id(cpu.is_gpu): _is_gpu,
    id(cpu.each_row): _each_row,
    id(cpu.each_cell): _each_cell,
    id(cpu.check_out): _check_out,
    id(cpu.check_in): _check_in,
    id(cpu.write_set): _write_set,
    id(cpu.read_set): _read_set,
    id(cpu.from_nth): _from_nth,
    id(cpu.prefetch): _prefetch,
}


class _DeviceFunction(cuda.dispatcher.CUDADispatcher):  # type: ignore[misc]
    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(widened, args)), kws)


_device_functions: dict[FunctionType, _DeviceFunction] = {}


def _for_gpu(value: Any, names: tuple[str, ...] = ()) -> Any:
    """A kernel as a GPU calls it, or a module with such kernels under `names`. All else stays as it is."""
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in LIBRARIES:
        module = ModuleType(value.__name__)
        for name in vars(value).keys() & names:
            setattr(module, name, _for_gpu(vars(value)[name], tuple({*names} - {name})))
        return module
    source = _TWINS.get(id(value)) or getattr(value, "py_func", None)
    if not isinstance(source, FunctionType):
        return source or value
    if source not in _device_functions:
        cells = tuple(CellType() for _ in source.__closure__ or ())
        twin = FunctionType(source.__code__, dict(source.__globals__), None, source.__defaults__, cells)
        options = {"device": True, "opt": True, "forceinline": True}
        _device_functions[source] = _DeviceFunction(twin, targetoptions=options)  # first, for a recursion
        used = tuple(names_in(source.__code__))
        for name in source.__globals__.keys() & used:
            twin.__globals__[name] = _for_gpu(source.__globals__[name], used)
        for cell, original in zip(cells, source.__closure__ or (), strict=True):
            cell.cell_contents = _for_gpu(original.cell_contents, used)
        if not getattr(value, "_can_compile", True):  # as with @njit("int8(int64)"), which also converts
            for signature in value.nopython_signatures:
                _device_functions[source].compile_device(signature.args, signature.return_type)
            _device_functions[source].disable_compile()
    return _device_functions[source]


def _kind(argument: Any) -> Any:
    """All that compiling needs to know of an argument. Only a vector's layout is worth knowing."""
    if isinstance(argument, GpuArray):
        return argument.dtype, len(argument.shape), argument.strides == (argument.dtype.itemsize,)
    return type(argument)


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, tuple):
        dtype, axes, is_contiguous = kind
        return numba.types.Array(numba.from_dtype(dtype), axes, "C" if is_contiguous else "A")
    return {int: numba.int64, type(None): numba.none}[kind]


def _words(argument: Any) -> Iterator[int]:
    """The parameters that Numba makes of an argument."""
    if isinstance(argument, GpuArray):
        address, dtype, shape, strides = argument
        yield from (0, 0, math.prod(shape), dtype.itemsize, address, *shape, *strides)
    else:
        yield argument or 0


@global_compiler_lock  # type: ignore[untyped-decorator]
def _compile(kernel: Any, kinds: tuple[Any, ...], capability: Capability) -> bytes:
    """The name of the entry point, a zero, and the machine code."""
    gpu, nvvm = SimpleNamespace(compute_capability=capability), cuda.cudadrv.nvvm
    try:
        with (
            patch.object(cuda.dispatcher, "get_current_device", lambda: gpu),  # there may be none
            patch.object(nvvm, "compile_ir", partial(nvvm.compile_ir, fma=0)),  # so as to round as CPUs do
        ):
            ptx, _ = cuda.compile_ptx(_for_gpu(kernel).py_func, tuple(map(_numba_type, kinds)), cc=capability)
        # Features needn't stay in the cache.
        ptx = re.sub(r"\bst(\.global)?\.([fbu]32)\b", r"st\1.cs.\2", ptx)
        options = [f"-arch=sm_{capability[0]}{capability[1]}"]
        link = nvjitlink.create(len(options), options)
        nvjitlink.add_data(link, nvjitlink.InputType.PTX, ptx.encode(), len(ptx), kernel.__name__)
        nvjitlink.complete(link)
    except Exception as error:
        raise cpu.NotForGpuError(f"{kernel.__name__} can't be compiled for a GPU: {error}") from error
    nvjitlink.get_linked_cubin(link, code := bytearray(nvjitlink.get_linked_cubin_size(link)))
    nvjitlink.destroy(link)
    return b"\0".join([*re.findall(rb"\.entry ([\w$]+)", ptx.encode()), code])


def machine_code(kernel: Any, arguments: tuple[Any, ...], capability: Capability) -> bytes:
    kinds = tuple(map(_kind, arguments))
    settings = kinds, capability, _COMPILER
    return cached_bytes(kernel.py_func, settings, partial(_compile, kernel, kinds, capability))


class Launcher:
    """Runs kernels on one GPU, which must be the calling thread's current one."""

    def __init__(self, capability: Capability) -> None:
        self._capability = capability
        self._loaded: dict[Any, Any] = {}

    def __call__(
        self, kernel: Callable[..., None], threads: int, arguments: tuple[Any, ...], stream: int
    ) -> None:
        """Arguments are GpuArrays, integers or None."""
        key = kernel, *map(_kind, arguments)
        if key not in self._loaded:
            name, _, code = machine_code(kernel, arguments, self._capability).partition(b"\0")
            module = _checked(driver.cuModuleLoadData(code))
            self._loaded[key] = _checked(driver.cuModuleGetFunction(module, name))
        words = np.array([word for each in arguments for word in _words(each)], np.int64)
        pointers = words.ctypes.data + 8 * np.arange(len(words))
        blocks = max(-(-threads // _THREADS_IN_BLOCK), 1), 1, 1
        block = _THREADS_IN_BLOCK, 1, 1
        _checked(
            driver.cuLaunchKernel(self._loaded[key], *blocks, *block, 0, stream, pointers.ctypes.data, 0)
        )


def _checked(result: tuple[Any, ...]) -> Any:
    if result[0] != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"CUDA failed with {result[0].name}.")
    return result[-1]
