"""Three-player Schnapsen's options, names and features."""

import math
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from cardzoo.envs.cards import SUITS, Deck
from cardzoo.envs.game import Game, Group, Layout
from cardzoo.envs.options import GameOptions
from cardzoo.envs.settings import Int

SEATS = 3
DECK = Deck("JQKTA")
CONTRACTS = {
    "normal": 1,
    "bettler": 4,
    "schnapser": 6,
    "gang": 9,
    "zehnergang": 10,
    "kontraschnapser": 12,
    "bauernschnapser": 12,
    "kontrabauernschnapser": 24,
}
"""Lowest first, with their values. A Normal may come to 2 or 3."""
DOUBLES = ("doubled", "redoubled", "doubled_again")
PHASES = ("trump call", "auction", "discarding", "naming", "doubling", "play")
ACTION_NAMES = (
    *DECK.names,
    *(f"marry:{suit}" for suit in SUITS),
    *(f"trump:{suit}" for suit in SUITS),
    *(f"bid:{contract}" for contract in CONTRACTS),
    "pass",
    "double",
)


class Options(GameOptions):
    episode: Literal["deal", "match"] = "deal"
    """deal: just one. match: deals until a seat reaches the target."""
    target: Int | None = Field(default=None, ge=1, le=100_000)
    """The score that ends a match, by default 24."""
    bettler: bool = True
    """Whether Bettler may be bid or named. Without it, Normal is played far more often."""

    @model_validator(mode="before")
    @classmethod
    def _a_match_goes_to_24(cls, given: dict[str, Any]) -> dict[str, Any]:
        needs_target = given.get("episode") == "match" and given.get("target") is None
        return given | {"target": 24} if needs_target else given

    @model_validator(mode="after")
    def _target_needs_a_match(self) -> Self:
        if self.episode == "deal" and self.target is not None:
            raise ValueError("The option 'target' needs episode 'match': a deal has no target.")
        return self

    @property
    def seats(self) -> int:
        return SEATS

    def worst_loss(self) -> float:
        return 2.0 * max(CONTRACTS.values()) * 2 ** len(DOUBLES) if self.episode == "deal" else 2.0

    def plainest(self) -> Self:
        return self.model_copy(update={"episode": "deal", "target": None, "bettler": True})

    def typical_payoff(self) -> float:
        return 10.0 if self.episode == "deal" else 1.0

    def typical_swing(self) -> float:
        return self.typical_payoff() / math.sqrt(self._typical_deals())

    def as_features(self) -> dict[str, float]:
        match = float(self.episode == "match")
        return {"bettler": float(self.bettler), "match": match, "brevity": 1 / self._typical_deals()}

    def _typical_deals(self) -> float:
        """In an episode."""
        return max((self.target or 0) / 5, 1)


def _planes(name: str, meaning: str, size: int = len(DECK)) -> Group:
    return Group(name, size, meaning, by_suit=True)


def _for_each_seat(name: str, size: int, meaning: str, *, by_suit: bool = True) -> list[Group]:
    """Seats count from the observer: 0 is itself, 1 plays after it and 2 before it."""
    meanings = (meaning, "the same for the next seat", "the same for the seat before")
    return [Group(f"{name}_{place}", size, each, by_suit) for place, each in enumerate(meanings)]


OBSERVATION = Layout(
    _planes("trump", "the trump suit; none once a contract without trumps is named", 4),
    _planes("hand", "the seat's own cards"),
    _planes("unseen", "cards that are in another hand or face down, it can't tell which"),
    _planes("discards", "the cards that it has discarded"),
    _planes("led", "the first card of the open trick"),
    _planes("second", "the second card of the open trick"),
    *_for_each_seat("played", len(DECK), "cards that it has played, the open trick included"),
    *_for_each_seat("shown", len(DECK), "cards that it has shown in a marriage and still holds"),
    *_for_each_seat("excluded", len(DECK), "unplayed cards that all know it lacks, by how it followed"),
    *_for_each_seat("marriages", 4, "suits in which it has declared a marriage"),
    _planes("declarer_won", "cards in the declarer's tricks"),
    _planes("must_lead", "the suit of the marriage that must now be led from", 4),
    _planes("named_suit", "the suit that forehand named, whatever the contract", 4),
    _planes("lengths", "how many cards it holds in each suit, divided by 5", 4),
    _planes("winners", "own cards that nothing in their suit can beat, if led from the top down"),
    _planes("winners_ace_low", "the same with the ace as the lowest rank, as in Zehnergang"),
    _planes("harmless", "own cards that beat no card of their suit that is still out"),
    Group("totals", 3, "the number of `winners`, `winners_ace_low` and `harmless`, divided by 8"),
    Group("phase", len(PHASES), f"one-hot: {', '.join(PHASES)}; none after the end"),
    Group("turn", SEATS, "who is on turn; nobody after the end"),
    Group("forehand", SEATS, "who is forehand"),
    Group("hand_sizes", SEATS, "how many cards each seat holds, divided by 8"),
    *_for_each_seat("bids", len(CONTRACTS), "the contracts that it bid in the auction", by_suit=False),
    Group("passed", SEATS, "who has passed in the auction"),
    Group("declarer", SEATS, "the highest bidder so far, who ends up as the declarer"),
    Group("contract", len(CONTRACTS), "one-hot: the highest bid so far, and then the contract named"),
    Group("doubled", SEATS, "who doubled"),
    Group("redoubled", SEATS, "who redoubled"),
    Group("doubled_again", SEATS, "who doubled after that"),
    Group("leader", SEATS, "who leads, or has led, the open trick"),
    Group("winning", SEATS, "who has played the best card of the open trick"),
    Group("tricks", 2, "tricks of the declarer and of the defenders, divided by 6"),
    Group("points", 2, "their counted points up to 66, divided by 66"),
    Group("surplus", 2, "their counted points beyond 66, divided by 200"),
    Group("has_33", 2, "whether their counted points are 33 or more"),
    Group("pending", 2, "their marriage points that don't count yet, divided by 40"),
    Group("score", SEATS, "each match score divided by the target, at most 1; 0 in a single deal"),
)

STATE = Layout(
    *OBSERVATION.groups,
    _planes("hand_1", "seat 1's cards"),
    _planes("hand_2", "seat 2's cards"),
    _planes("face_down", "the talon, and later the discards"),
    *(_planes(f"to_come_{seat}", f"what seat {seat} gets after the trump call") for seat in range(SEATS)),
)

GAME = Game(
    name="dreierschnapsen",
    summary="Three seats bid for a contract, and one plays it against two",
    options=Options,
    action_names=ACTION_NAMES,
    observation=OBSERVATION,
    state=STATE,
    engine="cardzoo.envs.dreierschnapsen.engine:ENGINE",
    actions_by_suit=tuple(
        (*cards, f"marry:{suit}", f"trump:{suit}") for cards, suit in zip(DECK.by_suit(), SUITS, strict=True)
    ),
)
