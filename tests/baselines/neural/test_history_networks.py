import dataclasses
import pickle

import numpy as np
import pytest
from policies import OWN_HISTORY_NETWORK, decisions, opinionated_policy
from setups import each_game
from tiny_runs import ROOT

import cardzoo
from cardzoo import CardzooError
from cardzoo.baselines.neural.checkpoint import NetworkConfig
from cardzoo.baselines.neural.encoding import PLANES, CardFaces, Encoder, _add_planes
from cardzoo.envs.game import find_game, suit_actions, suit_features
from cardzoo.envs.history import CALLED, DREW, FOLLOWED, LED

MOVED = [2, 0, 3, 1]


def moved(rows, by_suit):
    """With suit MOVED[k] as suit k, along the last axis."""
    result = rows.copy()
    result[..., by_suit] = rows[..., by_suit[MOVED]]
    return result


def with_suits_moved(game, observations, masks, histories):
    """In all our games, the first actions are the cards."""
    features, actions = suit_features(game.observation)[0], suit_actions(game)[0]
    labels = np.r_[0, 1 + moved(np.arange(masks.shape[1]), actions).argsort()]
    histories = histories.copy()
    histories[..., 2] = labels[histories[..., 2]]
    return moved(observations, features), moved(masks, actions), histories


def test_card_features_by_hand():
    game = find_game("dreierschnapsen")
    events = [
        (DREW, 0, "JD"),
        (CALLED, 1, "pass"),
        (LED, 1, "KS"),
        (FOLLOWED, 2, "AS"),
        (FOLLOWED, 0, "JH"),
        (LED, 2, "QC"),
    ]
    history = np.zeros((1, 50, 3), np.int8)
    history[0, :6] = [(kind, seat, 1 + game.action_index(name)) for kind, seat, name in events]
    planes = np.empty((8, 20), np.float32)
    _add_planes(history, *CardFaces.of(game), planes.reshape(1, -1), 0)
    found = {
        name.removeprefix("history_"): {game.action_names[card]: plane[card] for card in plane.nonzero()[0]}
        for name, plane in zip(PLANES, planes, strict=True)
    }
    assert found == {
        "own": {"JH": 1},
        "next": {"KS": 1},
        "later": {"AS": 1, "QC": 1},
        "led": {"KS": 1, "QC": 1},
        "when": pytest.approx({"KS": 1 / 20, "AS": 2 / 20, "JH": 3 / 20, "QC": 4 / 20}),
        "recency": pytest.approx({"KS": 1 / 4, "AS": 1 / 3, "JH": 1 / 2, "QC": 1}),
        "on_rank": pytest.approx({"AS": 3 / 5, "JH": 3 / 5}),
        "off_suit": {"KS": 1, "JH": 1},
    }


@each_game
@pytest.mark.parametrize(
    "network",
    [
        {"history": "cards"},
        {"history": "cards", "kind": "per_suit", "sort_suits": False},
        {"history": "sequence"},
        {"history": "sequence", "kind": "per_suit"},
    ],
    ids=str,
)
def test_a_history_is_relabelled_with_its_observation(game, network):
    policy, seen = opinionated_policy(game, predict_cards=True, **network), decisions(game)
    by_suit = suit_features(policy.game.observation)[0]
    distinct = [len(np.unique(row[by_suit], axis=0)) == 4 for row in seen[0]]  # equal suits have no order
    seen = [each[distinct] for each in seen]
    other, cards = with_suits_moved(policy.game, *seen), policy.hidden_cards(*seen)
    expected = moved(policy.probabilities(*seen), suit_actions(policy.game)[0])
    np.testing.assert_allclose(policy.probabilities(*other), expected, atol=1e-4)
    expected = moved(cards, np.arange(cards.shape[2]).reshape(4, -1))
    np.testing.assert_allclose(policy.hidden_cards(*other), expected, atol=1e-4)
    assert not np.allclose(policy.values(*seen), policy.values(*seen[:2], other[2]), atol=1e-3)


@pytest.mark.parametrize("network", [{"history": "cards"}, {"history": "sequence"}, OWN_HISTORY_NETWORK])
def test_it_survives_a_file_and_a_pickle_and_plays_alone_as_in_a_batch(network, tmp_path):
    policy, seen = opinionated_policy("schnapsen", **network), decisions("schnapsen")
    (file := tmp_path / "p.safetensors").write_bytes(policy.to_bytes())
    name = f"{file}:network={network['factory']}" if "factory" in network else file
    expected = policy.probabilities(*seen)
    for twin in (cardzoo.load_agent(name), pickle.loads(pickle.dumps(policy))):
        np.testing.assert_array_equal(twin.probabilities(*seen), expected)
    np.testing.assert_allclose(policy.probabilities(*(each[20] for each in seen)), expected[20], atol=1e-5)
    assert policy.probabilities(*(each[:0] for each in seen)).shape == (0, 31)
    with pytest.raises(CardzooError, match="needs the order of play"):
        policy.values(*seen[:2])


def test_only_unseen_cards_have_a_place():
    policy, (observations, masks, _) = (
        opinionated_policy("schnapsen", predict_cards=True),
        decisions("schnapsen"),
    )
    unseen = observations[:, policy.game.observation.slices["unseen"]]
    np.testing.assert_allclose(policy.hidden_cards(observations, masks).sum(axis=1), unseen, atol=1e-6)
    assert policy.hidden_cards(observations[0]).shape == (2, 24)
    with pytest.raises(CardzooError, match=r"without network\.predict_cards"):
        opinionated_policy("schnapsen").hidden_cards(observations)


def test_card_features_can_be_ignored():
    config = NetworkConfig(history="cards", ignore=["history_later"])
    game = find_game("schnapsen")
    assert Encoder(game, config).layout.size == game.observation.size + 7 * 24


@pytest.mark.parametrize(
    ("network", "cause"), [({"history": "cards"}, "has no histories"), ({"predict_cards": True}, "'unseen'")]
)
def test_a_game_that_lacks_what_the_network_needs(network, cause, own_registry):
    kuhn = find_game(f"py:{ROOT / 'examples/kuhn_poker/kuhn_poker.py'}:GAME")
    engine = dataclasses.replace(kuhn.load_engine(), history=None)
    with pytest.raises(CardzooError, match=cause):
        opinionated_policy(dataclasses.replace(kuhn, engine=engine), **network)


def test_a_users_network_is_told_what_it_must_take_and_give():
    network = OWN_HISTORY_NETWORK | {"factory": "py:torch.nn:Linear"}
    with pytest.raises(
        CardzooError, match=r"places, cards.*histories \[N, 54, 3\].*card logits \[N, 2, 24\]"
    ):
        opinionated_policy("schnapsen", **network)
