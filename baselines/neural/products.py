"""Our layers' matrix products, by oneDNN on the CPUs where that is quicker than torch's own choice.

torch multiplies 32-bit floats with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN is twice as
fast there, but compiles and keeps code for each shape that it meets. So callers pad their batches.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

import torch
from llvmlite.binding import get_host_cpu_name
from torch import Tensor

T = TypeVar("T")
ONEDNN_IS_QUICKER = (
    get_host_cpu_name().startswith("znver")
    and torch.backends.cpu.get_cpu_capability() == "AVX512"
    and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
)
_FEWEST_MULTIPLICATIONS = 4_000_000
"""For a smaller product it doesn't pay."""
_FEWEST_INPUTS = 128
"""Nor for a narrower layer's gradient, since oneDNN must first transpose one factor."""
_by_onednn = ContextVar("by_onednn", default=False)


def padded_size(rows: int) -> int:
    return rows + -rows % 16 if ONEDNN_IS_QUICKER and rows > 32 else rows


def with_quickest_products(network: Callable[..., T], inputs: Tensor, *others: Tensor) -> T:
    """Call a network. Called in any other way, as by users and exporters, it is plain torch."""
    if not (inputs.is_cpu and ONEDNN_IS_QUICKER) or torch.is_autocast_enabled("cpu"):
        return network(inputs, *others)
    before = _by_onednn.set(True)
    try:
        return network(inputs, *others)
    finally:
        _by_onednn.reset(before)


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    is_wanted = not torch.compiler.is_compiling() and _by_onednn.get()
    if is_wanted and inputs.numel() * weight.shape[0] >= _FEWEST_MULTIPLICATIONS:
        rows = inputs.flatten(0, -2).contiguous()  # with gaps, the weight's gradient takes 500 times as long
        return _product(rows, weight, bias).view(*inputs.shape[:-1], -1)
    return torch.nn.functional.linear(inputs, weight, bias)


def _product(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if torch.is_grad_enabled():
        return _Product.apply(inputs, weight, bias)  # type: ignore[no-untyped-call,no-any-return]
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, "none", [], "")
    return outputs


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        context.save_for_backward(inputs, weight)
        return _product(inputs, weight, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, weight), wanted = context.saved_tensors, context.needs_input_grad
        over_rows = _product if inputs.shape[1] >= _FEWEST_INPUTS else torch.nn.functional.linear
        return (
            _product(gradient, weight.T) if wanted[0] else None,
            over_rows(gradient.T, inputs.T) if wanted[1] else None,
            gradient.sum(dim=0) if wanted[2] else None,
        )
