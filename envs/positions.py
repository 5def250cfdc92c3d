"""What the positions of all games have in common."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from cardzoo.envs.errors import CardzooError
from cardzoo.envs.settings import Int, Settings


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


CardNames = Annotated[list[Any], BeforeValidator(_split)]
"""A list of names, or one string such as "AS TH"."""


class Position(Settings):
    hands: list[CardNames]
    leader: Int = 0

    def check_seats(self, seats: int) -> None:
        refuse_unless(len(self.hands) == seats, f"it has {len(self.hands)} hands for {seats} seats")
        refuse_unless(
            0 <= self.leader < seats, f"the leader is a seat from 0 to {seats - 1}, not {self.leader}"
        )
        refuse_unless(all(self.hands), "a seat has no cards, so the game is already over")


def refuse_unless(condition: object, reason: str) -> None:
    if not condition:
        raise CardzooError(f"Impossible position: {reason}.")
