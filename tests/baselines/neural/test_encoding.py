import numpy as np
import pytest

from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.encoding import Encoder
from cardzoo.envs.game import find_game, suit_features

UNTOUCHED = -7


def plainly_encoded(game, config, layout, observation):
    inputs = np.concatenate([observation[game.observation.slices[name]] for name in layout.slices])
    by_suit, others = suit_features(layout)
    if config.sort_suits:
        inputs[by_suit] = sorted(inputs[by_suit].tolist(), reverse=True)
    return inputs[np.concatenate([*by_suit, others])] if config.kind == "per_suit" else inputs


@pytest.mark.parametrize("name", ["schnapsen", "snip_snap_snorum", "dreierschnapsen"])
@pytest.mark.parametrize("kind", ["mlp", "per_suit"])
@pytest.mark.parametrize("sort_suits", [False, True])
def test_inputs_are_the_kept_features_whatever_is_ignored_and_nothing_else_is_written(name, kind, sort_suits):
    game, rng = find_game(name), np.random.default_rng(0)
    groups = list(game.observation.slices)
    masks = np.ones((30, len(game.action_names)), np.int8)
    for kept in [1, 1, 2, *rng.integers(1, len(groups), size=10), len(groups)]:
        config = NetworkConfig(
            kind=kind, sort_suits=sort_suits, ignore=rng.permutation(groups)[kept:].tolist()
        )
        encoder = Encoder(game, config)
        observations = rng.integers(3, size=(30, game.observation.size)).astype(np.float32) / 2
        space = np.full((50, encoder.layout.size), UNTOUCHED, np.float32)
        encoder.encode(observations, masks, inputs=space[10:40])
        expected = [plainly_encoded(game, config, encoder.layout, each) for each in observations]
        assert np.array_equal(space, np.pad(expected, [(10, 10), (0, 0)], constant_values=UNTOUCHED))


def test_an_ignored_group_may_be_named_in_any_case():
    layout = Encoder(find_game("schnapsen"), NetworkConfig(ignore=[" Own_Won"])).layout
    assert "own_won" not in layout.slices and "other_won" in layout.slices
