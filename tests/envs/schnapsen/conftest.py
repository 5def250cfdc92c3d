import pytest
from playing import start

from cardzoo.envs.schnapsen.position import SchnapsenPosition


@pytest.fixture(params=["house", "standard", "vu"])
def rules(request):
    return request.param


@pytest.fixture(params=["house", "standard"])
def closing_rules(request):
    return request.param


@pytest.fixture
def table():
    """Start from "seat 0's cards / seat 1's / the talon", with position keys and options mixed.

    Hands hold three cards under every rule set, and spades are trumps when there is no talon.
    """

    def set_up(piles, rules, **given):
        first, second, talon = [*piles.split("/"), ""][:3]
        position = {"hands": [first, second], "talon": talon} | ({} if talon else {"trump": "S"})
        position |= {key: given.pop(key) for key in SchnapsenPosition.model_fields if key in given}
        return start("schnapsen", position, rules=rules, **{"hand_size": 3} | given)

    return set_up
