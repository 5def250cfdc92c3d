"""A policy as an ONNX file, which plays without cardzoo or torch."""

import importlib.metadata
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch

from cardzoo.baselines.neural.isolation import DEFAULT_FLOAT32, isolated
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.drivers import history_shape
from cardzoo.envs.errors import CardzooError

OPSET = 18


@isolated
def onnx_bytes(policy: Policy) -> bytes:
    """`policy.as_module()` for any size of batch, with the game and its options as metadata."""
    if not all(map(find_spec, ("onnx", "onnxscript"))):
        raise CardzooError('Exporting needs its extra. In the clone: pip install ".[onnx]"')
    module, examples, batch = policy.as_module(), _examples(policy), torch.export.Dim("batch")
    try:
        with _quiet_exporter(), DEFAULT_FLOAT32:
            program: Any = torch.onnx.export(
                module,
                tuple(examples.values()),
                input_names=list(examples),
                output_names=["probabilities", "value"],
                dynamic_shapes=[{0: batch}] * len(examples),
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise CardzooError(f"torch can't export the network of {policy.name}: {cause}") from error
    if any(isinstance(each.shape[0], int) for each in program.model.graph.inputs):
        raise CardzooError(
            f"The network of {policy.name} would be exported for one size of batch only. "
            "In its forward, use inputs.shape[0] in place of len(inputs), and don't branch on that size."
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of this machine
    program.model.metadata_props.update(_metadata(policy))
    content: bytes = program.model_proto.SerializeToString()
    return content


def _examples(policy: Policy) -> dict[str, torch.Tensor]:
    """Inputs of the envs' types. torch would take a batch of 1 to be the only size."""
    examples = {
        "observation": torch.zeros(3, policy.game.observation.size, dtype=torch.float32),
        "action_mask": torch.ones(3, len(policy.game.action_names), dtype=torch.int8),
    }
    if policy.wants_history:
        examples["history"] = torch.zeros(3, *history_shape(policy.game), dtype=torch.int8)
    return examples


def _metadata(policy: Policy) -> dict[str, str]:
    game = policy.game
    layout = {name: [span.start, span.stop] for name, span in game.observation.slices.items()}
    return {
        "game": game.id,
        "options": game.parse_options(policy.options).model_dump_json(),
        "mode": policy.mode,
        "action_names": json.dumps(game.action_names),
        "observation_layout": json.dumps(layout),
        "cardzoo_version": importlib.metadata.version("cardzoo"),
    }


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It warns of its own internals, and of each optional library that it doesn't find."""
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
