"""Schnapsen's options, names and features."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from cardzoo.envs.cards import SUITS, Deck
from cardzoo.envs.game import Game, Group, Layout
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import FROM_TEXT, Int

DECK = Deck("9JQKTA")
ACTION_NAMES = (*DECK.names, *(f"marry:{suit}" for suit in SUITS), "exchange", "close", "claim")
PACKS = {8: Deck("JQKA", "SH"), 10: Deck("JQKTA", "SH"), 20: Deck("JQKTA"), 24: DECK}
SMALL_PACKS = (8, 10)
RULE_SETS = ("house", "standard", "vu")
EPISODES = ("deal", "match", "points")


class Options(GameOptions):
    rules: Literal["house", "standard", "vu"] = "house"
    """house: the quick game. standard: the Austrian one. vu: that of VU Amsterdam's course."""
    cards: Annotated[Literal[8, 10, 20, 24], FROM_TEXT] = 20
    """20, or 24 with the nines. 8 and 10 are small packs of two suits, for research."""
    hand_size: Int = Field(default=3, ge=3, le=6)
    """3 to 6. By default 3 under the house rules, otherwise 5. Always 3 with a small pack."""
    going_out: Literal["auto", "claim"] = "auto"
    """auto: 66 points end the deal at once. claim: they have to be claimed."""
    episode: Literal["deal", "match", "points"] = "deal"
    """deal: just one. match: for game points. points: a race for card points."""
    target: Int | None = Field(default=None, ge=1, le=100_000)
    """The score that wins a match (by default 7) or a points race (300)."""

    @model_validator(mode="before")
    @classmethod
    def _dependent_defaults(cls, given: dict[str, Any]) -> dict[str, Any]:
        values = dict(given)
        values.setdefault("hand_size", None)
        if values.get("target") is None:
            values["target"] = {"match": 7, "points": 300}.get(str(values.get("episode")))
        return values

    @field_validator("hand_size", mode="before")
    @classmethod
    def _hand_size_by_default(cls, size: Any, info: ValidationInfo) -> Any:
        three_cards = info.data.get("rules") == "house" or info.data.get("cards") in SMALL_PACKS
        return (3 if three_cards else 5) if size is None else size

    @model_validator(mode="after")
    def _options_fit_each_other(self) -> Self:
        if self.cards in SMALL_PACKS and self.hand_size != 3:
            raise ValueError(f"With cards={self.cards} the option 'hand_size' is 3, not {self.hand_size}.")
        if self.episode == "deal" and self.target is not None:
            raise ValueError("The option 'target' needs episode 'match' or 'points': a deal has no target.")
        return self

    @property
    def seats(self) -> int:
        return 2

    def worst_loss(self) -> float:
        return 3.0 if self.episode == "deal" else 1.0

    def plainest(self) -> Self:
        one_deal = {"episode": "deal", "target": None}
        return self.model_copy(update=one_deal) if self.episode == "match" else self

    def typical_payoff(self) -> float:
        return 2.0 if self.episode == "deal" else 1.0

    def typical_swing(self) -> float:
        return self.typical_payoff() / math.sqrt(self._typical_deals())

    def as_features(self) -> dict[str, float]:
        choices = {"rules": RULE_SETS, "cards": PACKS, "hand_size": range(3, 7), "episode": EPISODES}
        chosen = {
            f"{name}={each}": float(getattr(self, name) == each) for name in choices for each in choices[name]
        }
        return chosen | {"must_claim": float(self.going_out == "claim"), "brevity": 1 / self._typical_deals()}

    def _typical_deals(self) -> float:
        """In an episode."""
        return max((self.target or 0) / (55 if self.episode == "points" else 1.3), 1)


def _cards(name: str, meaning: str) -> Group:
    return Group(name, len(DECK), meaning, by_suit=True)


OBSERVATION = Layout(
    Group("trump", 4, "the trump suit", by_suit=True),
    _cards("hand", "the seat's own cards"),
    _cards("unseen", "cards that are in the other hand or face down in the talon, it can't tell which"),
    _cards("led", "the card led to the open trick"),
    _cards("face_up", "the talon's face-up card, until it is drawn"),
    _cards("other_shown", "cards that the other seat has shown and still holds"),
    _cards("other_excluded", "unseen cards that the other seat can't hold, by how it followed"),
    _cards("own_shown", "cards that the seat has shown and still holds"),
    _cards("own_won", "cards in its tricks"),
    _cards("other_won", "cards in the other seat's tricks"),
    Group("own_marriages", 4, "suits in which it has declared a marriage", by_suit=True),
    Group("other_marriages", 4, "the same for the other seat", by_suit=True),
    Group("must_lead", 4, "the suit of the marriage that must now be led from", by_suit=True),
    Group("turn", 2, "who is on turn; nobody after the end"),
    Group("leader", 2, "who leads, or has led, the open trick"),
    Group("first_leader", 2, "who led first in this deal"),
    Group("talon_size", 10, "one-hot: 0, 2, ..., 18 cards, the face-up one included"),
    Group("points", 2, "counted points up to 66, divided by 66"),
    Group("surplus", 2, "counted points beyond 66, divided by 400"),
    Group("has_33", 2, "whether the counted points are 33 or more"),
    Group("pending", 2, "marriage points that don't count yet, divided by 40"),
    Group("has_trick", 2, "whether a trick has been won"),
    Group("closed_by", 2, "who closed the talon"),
    Group("at_close", 4, "the non-closer's `points`, `surplus`, `has_33` and `has_trick` at the close"),
    Group("score", 2, "match or race score divided by the target, at most 1; 0 in a single deal"),
)

STATE = Layout(
    *OBSERVATION.groups,
    _cards("other_hand", "seat 1's cards"),
    _cards("talon_order", "for each talon card, its place from the bottom (1 to 18) divided by 18"),
)

GAME = Game(
    name="schnapsen",
    summary="Two seats race to 66 in tricks and marriages",
    options=Options,
    action_names=ACTION_NAMES,
    observation=OBSERVATION,
    state=STATE,
    engine="cardzoo.envs.schnapsen.engine:ENGINE",
    actions_by_suit=tuple(
        (*cards, f"marry:{suit}") for cards, suit in zip(DECK.by_suit(), SUITS, strict=True)
    ),
)
