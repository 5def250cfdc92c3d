"""One network for several option sets."""

from collections import Counter

import numpy as np
import pytest
import torch
from policies import decisions, opinionated_policy
from tiny_runs import NO_ANNEALING, kept_decisions, tiny_config, trainer_for

import cardzoo
from cardzoo.baselines.loading import as_agent
from cardzoo.training.config_files import load_config

VARIANTS = [{"share": 2}, {"options": {"hand_size": [4, 6]}}, {"options": {"episode": "match", "target": 3}}]
NETWORK = {"hidden": [16], "read_options": True, "sort_suits": False}


def test_the_games_are_shared_out_and_the_network_is_told_each_ones_options():
    trainer = trainer_for(tiny_config(variants=VARIANTS, network=NETWORK))
    trainer.rollout.collect(np.random.default_rng(0))
    kept, layout = kept_decisions(trainer), trainer.encoder.layout
    first = kept["inputs"][:32].numpy()
    hands = first[:, layout.slices["hand"]].sum(axis=1)
    told = dict(
        zip(
            trainer.game.parse_options({}).as_features(),
            first[:, layout.slices["game_options"]].T,
            strict=True,
        )
    )
    assert Counter(zip(hands, told["episode=match"], strict=True)) == {
        (3, 0): 15,
        (4, 0): 5,
        (6, 0): 4,
        (3, 1): 8,
    }
    assert np.array_equal(told["hand_size=6"], hands == 6)
    swing = trainer.game.parse_options(VARIANTS[2]["options"]).typical_swing()
    assert sorted(set(kept["rewards"].abs().tolist())) == pytest.approx(sorted([0, 0.5, 1, 1.5, 1 / swing]))


@pytest.mark.parametrize("optimizer", ["adam", "soap", "muon"])
def test_resuming_is_exact(optimizer, tmp_path):
    ppo = {
        "num_envs": 32,
        "batch_size": 512,
        "minibatch_size": 32,
        "optimizer": optimizer,
        "weight_decay": 0.1,
    }
    variants = [*VARIANTS, {"options": {"cards": 8}}]  # its hands are smaller than those of the saved options
    config = tiny_config(
        options={"rules": "vu"}, variants=variants, network=NETWORK, ppo=ppo | NO_ANNEALING, total_steps=2048
    )
    whole = cardzoo.train(config, tmp_path / "whole")
    cardzoo.train(config, tmp_path / "parts", overrides={"total_steps": 1024})
    parts = cardzoo.train(tmp_path / "parts", resume=True, overrides={"total_steps": 2048})
    torch.testing.assert_close(*(cardzoo.load_agent(run).tensors() for run in (whole, parts)), rtol=0, atol=0)


def test_a_policy_is_told_the_options_that_it_plays_with(tmp_path):
    policy, seen = opinionated_policy("schnapsen", read_options=True), decisions("schnapsen")
    policy.info = policy.info.model_copy(update={"options": {"rules": "vu"}})
    (file := tmp_path / "p.safetensors").write_bytes(policy.to_bytes())
    as_trained, house = cardzoo.load_agent(file, "schnapsen"), as_agent(file, policy.game, {}, 0)
    assert not np.allclose(as_trained.values(*seen), house.values(*seen), atol=0.01)

    moved = as_agent(as_trained, policy.game, {}, 0)
    assert np.array_equal(moved.values(*seen), house.values(*seen)) and as_trained.options == {"rules": "vu"}
    match = cardzoo.load_agent(file, "schnapsen", episode="match")
    np.testing.assert_allclose(
        match.as_module()(*map(torch.from_numpy, seen))[1].detach(), match.values(*seen), atol=1e-5
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"variants": [{"options": {"rules": ["vu", "standart"]}}]}, "standard"),
        ({"variants": [{"options": {"rules": []}}]}, "empty list"),
        ({"variants": [{"rules": "vu"}]}, "variants.0.rules.*variants.options"),
        ({"variants": [{"options": {"cards": 8}}], "options": {"hand_size": 4}}, "the variant cards=8: With"),
        ({"variants": [{"share": 0}]}, "share"),
        ({"variants": VARIANTS, "opponents": "rule"}, "the only opponent is 'self'"),
        ({"variants": VARIANTS, "ppo": {"num_envs": 3}}, "4 variants need a game each"),
        ({"game": "snip_snap_snorum", "variants": [{"options": {"players": 2}}]}, "number of seats"),
    ],
)
def test_refusals(changes, cause):
    with pytest.raises(cardzoo.CardzooError, match=cause):
        load_config(tiny_config() | changes)
