"""Starting three-player Schnapsen from given cards: at the trump call, at the auction, or in play."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from cardzoo.envs.arrays import NONE, Seat
from cardzoo.envs.cards import SUIT_WORDS, SUITS, card_set, members, suit_number
from cardzoo.envs.dreierschnapsen.rules import (
    begin_play,
    call_trump,
    clear_table,
    legal_actions,
    step,
    winning_side,
)
from cardzoo.envs.dreierschnapsen.spec import CONTRACTS, DECK, SEATS, Options
from cardzoo.envs.dreierschnapsen.state import (
    ALL_CARDS,
    BETTLER,
    HAND_SIZE,
    NORMAL,
    PACKET,
    RANKS,
    TALON_SIZE,
    WITHOUT_TRUMPS,
    State,
    contracts_open_to,
    forehand_has_named_suit,
    leader,
    left_of,
)
from cardzoo.envs.errors import one_of
from cardzoo.envs.options import CardNames, Position, before_the_trick, refuse_unless
from cardzoo.envs.settings import FROM_TEXT, Int

MAX_POINTS = 120
SeatNumber = Annotated[Int, Field(ge=0, lt=SEATS)]
Points = Annotated[Int, Field(ge=0, le=MAX_POINTS)]
Count = Annotated[Int, Field(ge=0)]
NEED_A_CONTRACT = ("declarer", "doubling", "points", "tricks")


class DreierschnapsenPosition(Position):
    hands: list[CardNames]
    """Six cards each in the order of dealing, since forehand calls trumps on the first three.

    With a `contract`, any equal number.
    """
    talon: CardNames | None = None
    """The talon, or with a `contract` the discards. By default the two cards left by full hands, or none."""
    led: CardNames = Field(default_factory=list, max_length=SEATS - 1)
    """The open trick, from the leader's card on. Its cards are in no hand. Needs `contract` and `leader`."""
    forehand: SeatNumber | None = None
    """By default seat 0. Without a `contract`, `leader` means the same."""
    trump: Any = None
    """A suit that forehand can have been dealt. A contract without trumps takes that of its first card."""
    contract: str | None = None
    """A contract's name, in any case. `declarer`, `doubling`, `points` and `tricks` need it."""
    declarer: SeatNumber | None = None
    """A seat that the contract is open to, by default forehand."""
    doubling: Annotated[Literal[1, 2, 4, 8], FROM_TEXT] = 1
    """1 (the default), 2, 4 or 8."""
    points: tuple[Points, Points] = (0, 0)
    """The declarer's and the defenders' counted points, by default 0. Not checked against the cards gone."""
    tricks: tuple[Count, Count] | None = None
    """Their tricks. By default what the contract needs so far, and in a Normal 1 for a side with points."""
    score: tuple[Count, Count, Count] | None = None
    """Each seat's score in a `match`, by default 0."""

    @field_validator("contract")
    @classmethod
    def _in_any_case(cls, name: str | None) -> str | None:
        return None if name is None else one_of("contract", name, tuple(CONTRACTS))

    def gives(self, key: str) -> bool:
        return key in self.model_fields_set and getattr(self, key) is not None


def set_position(state: State, options: Options, given: object) -> None:
    position = DreierschnapsenPosition.parse(given, "position key")
    refuse_unless(
        not position.led or (position.contract and position.gives("leader")),
        "led needs a contract and a leader",
    )
    position = before_the_trick(position, position.led)
    position.check_seats(SEATS)
    *hands, talon = DECK.numbers(*position.hands, position.talon or [])
    _check_sizes(position)

    default_forehand = position.leader if position.contract is None else 0
    clear_table(state, default_forehand if position.forehand is None else position.forehand)
    unnamed = ALL_CARDS & ~card_set(card for pile in (*hands, talon) for card in pile)
    state.face_down = unnamed if len(hands[0]) == HAND_SIZE and not talon else card_set(talon)
    state.set_aside = unnamed & ~int(state.face_down)
    state.hands[:] = [card_set(hand[:PACKET]) for hand in hands]
    state.to_come[:] = [card_set(hand[PACKET:]) for hand in hands]
    _set_score(state, position, options)

    if position.trump is not None:
        call_trump(state, suit_number(position.trump))
    if position.contract is None:
        for key in NEED_A_CONTRACT:
            refuse_unless(not position.gives(key), f"it has {key}, but no contract")
        on_turn = not position.gives("leader") or position.leader == state.forehand
        refuse_unless(on_turn, f"without a contract the leader is forehand, seat {state.forehand}")
    else:
        state.contract = list(CONTRACTS).index(position.contract)
        if position.trump is None:
            refuse_unless(state.contract in members(WITHOUT_TRUMPS), f"a {position.contract} needs a trump")
            call_trump(state, hands[state.forehand][0] // RANKS)
        _set_calls(state, position)
        _set_play(state, position, tricks_played=HAND_SIZE - len(hands[0]))
    refuse_unless(
        forehand_has_named_suit(state, state.face_down),
        f"forehand, seat {state.forehand}, has no {SUIT_WORDS[state.named_suit]} and can't have named them",
    )
    for card in map(DECK.number, position.led):
        refuse_unless(
            card in members(legal_actions(state)), f"seat {state.player} may not play {DECK.names[card]}"
        )
        step(state, card)


def position_of(state: State) -> dict[str, Any]:
    hands = [DECK.names_in(state.hands[seat]) + DECK.names_in(state.to_come[seat]) for seat in range(SEATS)]
    position: dict[str, Any] = {"hands": [" ".join(hand) for hand in hands]}
    if state.face_down:
        position["talon"] = " ".join(DECK.names_in(state.face_down))
    position["forehand"] = int(state.forehand)
    if any(score := [int(state.score[seat]) for seat in range(SEATS)]):
        position["score"] = score
    if state.named_suit != NONE:
        position["trump"] = SUITS[state.named_suit]
    if state.contract != NONE:
        position |= {
            "contract": list(CONTRACTS)[state.contract],
            "declarer": int(state.declarer),
            "doubling": 1 << int(state.doubles),
            "leader": int(leader(state)),
            "points": [int(state.points[side]) for side in range(2)],
            "tricks": [int(state.tricks[side]) for side in range(2)],
        }
    if led := [DECK.names[card] for card in (state.led, state.second) if card != NONE]:
        position["led"] = " ".join(led)
    return position


def _check_sizes(position: DreierschnapsenPosition) -> None:
    sizes = [len(hand) for hand in position.hands]
    held = "the hands hold {}, {} and {} cards".format(*sizes)
    refuse_unless(len(set(sizes)) == 1, f"{held}, and must be equal")
    refuse_unless(position.contract or sizes[0] == HAND_SIZE, f"{held}, and without a contract need six each")
    talon = len(position.talon or [])
    refuse_unless(talon in (0, TALON_SIZE), f"the talon has two cards, not {talon}")


def _set_score(state: State, position: DreierschnapsenPosition, options: Options) -> None:
    if position.score is not None:
        refuse_unless(options.episode == "match", "a score needs episode 'match'")
        top = max(position.score)
        refuse_unless(top < int(state.target), f"a seat has scored {top}, so the match is already over")
        state.score[:] = position.score


def _set_calls(state: State, position: DreierschnapsenPosition) -> None:
    """The shortest auction that gives the contract, and any doubles as the first defender's."""
    forehand = int(state.forehand)
    declarer = forehand if position.declarer is None else position.declarer
    refuse_unless(
        state.contract != BETTLER or not state.without_bettler, "a bettler needs the option bettler"
    )
    whom = "forehand" if declarer == forehand else "a seat other than forehand"
    refuse_unless(
        state.contract in members(contracts_open_to(state, declarer == forehand)),
        f"a {position.contract} is not open to {whom}, and the declarer is seat {declarer}",
    )
    state.declarer = declarer
    state.bids[forehand] = 1 << NORMAL
    state.bids[declarer] = 1 << int(state.contract)
    state.passed = card_set(seat for seat in range(SEATS) if seat != declarer)
    doubles = position.doubling.bit_length() - 1
    state.doubles = doubles
    state.doublers[:doubles] = [left_of(declarer), declarer, left_of(declarer)][:doubles]


def _set_play(state: State, position: DreierschnapsenPosition, tricks_played: int) -> None:
    tricks = position.tricks or _likely_tricks(state, position, tricks_played)
    for side, points, won in zip(("declarer has", "defenders have"), position.points, tricks, strict=True):
        refuse_unless(won or not points, f"the {side} {points} points, but no trick")
    refuse_unless(
        sum(tricks) <= tricks_played, f"it counts {sum(tricks)} of {tricks_played} tricks played as won"
    )
    state.tricks[:], state.points[:] = tricks, position.points

    begin_play(state)
    leaders = _possible_leaders(state, tricks_played)
    first = position.leader if position.gives("leader") else leaders[0]
    refuse_unless(first in leaders, f"the lead is with seat {' or '.join(map(str, leaders))}, not {first}")
    state.player = first
    refuse_unless(
        winning_side(state) == NONE, f"the {position.contract} is decided, so the game is already over"
    )


def _likely_tricks(state: State, position: DreierschnapsenPosition, played: int) -> tuple[int, int]:
    if state.contract == NORMAL:
        return int(position.points[0] > 0), int(position.points[1] > 0)
    return (0, played) if state.contract == BETTLER else (played, 0)


def _possible_leaders(state: State, tricks_played: int) -> list[Seat]:
    declarer = int(state.declarer)
    if tricks_played == 0:
        return [int(state.player)]
    if state.contract == NORMAL:
        return list(range(SEATS))
    return [left_of(declarer), left_of(left_of(declarer))] if state.contract == BETTLER else [declarer]
