"""`start_from` a smaller network."""

import numpy as np
import pytest
from policies import decisions
from tiny_runs import tiny_config, trainer_for

import cardzoo

MORE = {
    "residual_blocks": 1,
    "derived": True,
    "history": "cards",
    "predict_cards": True,
    "ignore": ["history_when"],
}


def grown(game, **changes):
    network = cardzoo.load_agent("ppo", game).info.network.model_dump() | changes
    trainer = trainer_for(tiny_config(game, network=network))
    trainer.start_from("ppo")
    return trainer


@pytest.mark.parametrize(
    ("game", "changes"),
    [
        ("schnapsen", {"hidden": [300, 260], "read_options": True, "ignore": ["own_won", "other_won"]}),
        ("dreierschnapsen", {"hidden": [64, 72, 80], "read_options": True}),
        ("snip_snap_snorum", {}),
    ],
)
def test_a_grown_network_plays_as_the_small_one_and_then_uses_its_new_weights(game, changes):
    trainer, small, seen = (
        grown(game, **MORE | changes),
        cardzoo.load_agent("ppo", game),
        decisions(game, moves=12),
    )
    large = trainer.policy()
    np.testing.assert_allclose(large.probabilities(*seen), small.probabilities(*seen), atol=1e-4)
    np.testing.assert_allclose(large.values(*seen), small.values(*seen), atol=1e-3)

    trainer.advance()
    before, after = large.tensors(), trainer.policy().tensors()
    assert not [name for name in before if before[name].equal(after[name])]


@pytest.mark.parametrize(
    ("changes", "needed"),
    [
        ({"hidden": [512, 128]}, r"network.hidden=\[256, 256\]\.$"),
        ({"hidden": [256] * 3, "derived": True}, r"network.hidden=\[256, 256\]\.$"),
        ({"ignore": ["Hand"]}, "network.ignore="),
        ({"sort_suits": False}, "network.sort_suits=True"),
    ],
)
def test_a_network_cannot_lose_anything(changes, needed):
    with pytest.raises(cardzoo.CardzooError, match=needed):
        grown("schnapsen", **changes)
