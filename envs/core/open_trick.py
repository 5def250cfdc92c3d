"""Positions in which cards have been led already."""

from typing import Any, TypeVar

from cardzoo.envs.core.positions import Position

SomePosition = TypeVar("SomePosition", bound=Position)


def before_the_trick(position: SomePosition, trick: list[Any]) -> SomePosition:
    """The position with those cards back in their hands, for the rules themselves to play them."""
    hands = [list(hand) for hand in position.hands]
    for place, card in enumerate(trick if hands else ()):
        hands[(position.leader + place) % len(hands)].append(card)
    return position.model_copy(update={"hands": hands})
