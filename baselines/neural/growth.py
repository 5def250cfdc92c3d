"""A trained policy's weights, carried over into a larger network that at first plays as it does."""

import numpy as np
import torch
from torch import Tensor

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.encoding import Encoder
from cardzoo.baselines.neural.policy import Policy
from cardzoo.envs.game import suit_features


def keys_in_the_way(policy: Policy, large: NetworkConfig) -> list[str]:
    """Those in which `large` would have to be like the policy's network, for that to grow into it."""
    small = policy.info.network
    differing = [key for key, value in small.model_dump().items() if getattr(large, key) != value]
    if small.factory or large.factory or "sequence" in (small.history, large.history):
        return differing
    wide_enough = len(small.hidden) == len(large.hidden) and min(np.subtract(large.hidden, small.hidden)) >= 0
    has_grown = {
        "hidden": wide_enough,
        "residual_blocks": large.residual_blocks > small.residual_blocks,
        "ignore": {*policy.encoder.layout.slices} <= {*Encoder(policy.game, large).layout.slices},
        "derived": large.derived,
        "read_options": large.read_options,
        "history": large.history is not None,
        "predict_cards": large.predict_cards,
    }
    return [key for key in differing if not has_grown.get(key)]


def grown_tensors(small: Policy, encoder: Encoder, fresh: dict[str, Tensor]) -> dict[str, Tensor]:
    """`fresh` are the untrained tensors of the large network, whose `encoder` this is."""
    old, grown = small.tensors(), {name: each.clone() for name, each in fresh.items()}
    input_range = old.pop("input_range")
    old_names, new_names = small.encoder.input_names(), encoder.input_names()
    grown["input_range"][:, [new_names.index(name) for name in old_names]] = input_range

    learnt = input_range.any(dim=0)  # the weights of an input that was always 0 are still random
    if small.info.network.kind == "per_suit":  # the first suit's inputs stand for those of all four
        all_suits = suit_features(small.encoder.layout)[0].size
        learnt[: all_suits // 4] = learnt[:all_suits].view(4, -1).any(dim=0)
    new_layers = _first_layers(small.info.network, encoder)
    for layer, old_inputs in _first_layers(small.info.network, small.encoder).items():
        new_inputs = new_names[new_layers[layer]]
        weights = torch.zeros(len(old[layer]), len(new_inputs))
        weights[:, [new_inputs.index(name) for name in old_names[old_inputs]]] = (
            old[layer] * learnt[old_inputs]
        )
        old[layer] = weights
    for name, weights in old.items():
        grown[name][: len(weights)] = 0  # so that the old units don't hear the new ones yet
        grown[name][tuple(map(slice, weights.shape))] = weights
    return grown


def _first_layers(config: NetworkConfig, encoder: Encoder) -> dict[str, slice]:
    """The weights that read the inputs, with the inputs that each reads."""
    if config.kind == "mlp":
        return {"network.layers.0.weight": slice(None)}
    by_suit, _ = suit_features(encoder.layout)
    return {
        "network.own.0.weight": slice(by_suit.shape[1]),
        "network.shared.0.weight": slice(by_suit.size, None),
    }
