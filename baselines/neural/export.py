"""Policies for other code: a new one as a torch module, a module as a checkpoint, and any as an ONNX file."""

import importlib.metadata
import json
import logging
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import torch

from cardzoo.baselines.neural.checkpoint import NetworkConfig, PolicyInfo
from cardzoo.baselines.neural.isolation import DEFAULT_FLOAT32, isolated
from cardzoo.baselines.neural.module import PolicyModule
from cardzoo.baselines.neural.networks import build_network
from cardzoo.baselines.neural.policy import Policy, checked_size, network_shapes
from cardzoo.envs.errors import CardzooError
from cardzoo.envs.files import create_file, replace_file, user_path
from cardzoo.envs.game import Game, find_game
from cardzoo.envs.history import history_shape
from cardzoo.envs.options import AnyOptions, takes_options
from cardzoo.envs.validation import checked_seed, derived_seed, flag

OPSET = 18
_ANY_DERIVED_VALUE = 1e4


@takes_options
@isolated
def new_policy(
    game: str | Game,
    *,
    network: Mapping[str, Any] | None = None,
    seed: int = 0,
    options: AnyOptions = None,
    **keywords: Any,
) -> PolicyModule:
    """An untrained policy as a torch module, like `policy.as_module()`, to train by any method.

    `network` has the keys of a config's `network`, and `seed` decides the first weights.
    """
    game = find_game(game)
    parsed = game.parse_options(options)
    config = NetworkConfig.parse({} if network is None else network, "network key")
    if config.factory is None:
        checked_size(network_shapes(game, config))
    info = PolicyInfo(game=game.id, options=parsed.model_dump(), network=config, steps=0)
    policy = Policy("policy", game, info, seed=0)
    policy.network = build_network(game, policy.encoder.layout, config, derived_seed(checked_seed(seed)))
    policy.options = parsed.non_default_options()
    derived = {group.name for group in policy.encoder.derived.groups} if policy.encoder.derived else set()
    is_derived = [name in derived for name, _ in policy.encoder.input_names()]  # all others lie from 0 to 1
    policy.input_range[:, is_derived] = [[-_ANY_DERIVED_VALUE], [_ANY_DERIVED_VALUE]]
    return PolicyModule(policy).train()


def save_policy(module: PolicyModule, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a module from `new_policy` or `policy.as_module()` as an ordinary checkpoint."""
    if not isinstance(module, PolicyModule):
        raise CardzooError(
            "save_policy takes a module from new_policy() or policy.as_module(), "
            f"not a {type(module).__name__}. "
            "For a network of your own, give new_policy network={'factory': 'py:file.py:name'}."
        )
    policy, file = module.as_agent(), user_path(path)
    tensors = policy.tensors()
    checked_size({name: each.shape for name, each in tensors.items()})
    if not all(each.isfinite().all() for each in tensors.values()):
        raise CardzooError("The module holds weights that are not finite numbers, so nothing is saved.")
    played, trained = (policy.game.parse_options(each) for each in (policy.options, policy.info.options))
    # A network that doesn't read its options has the scale of its values from the saved ones.
    if policy.info.network.read_options or played.typical_payoff() == trained.typical_payoff():
        policy.info = policy.info.model_copy(update={"options": played.model_dump()})
    try:
        (replace_file if flag("overwrite", overwrite) else create_file)(file, policy.to_bytes())
    except FileExistsError:
        raise CardzooError(f"{file} exists. Give another name, or overwrite=True to replace it.") from None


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
