"""Briscola for two: a trick-taking game with a talon, histories and positions, outside the cardzoo package.

Each seat holds three cards, and the talon's last card lies face up and sets the trump. Any card may follow.
The higher card of the suit led takes the trick, unless it is trumped. The winner draws first and leads.
After the last trick, the seat with more card points wins.
"""

from typing import Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import Field

from cardzoo.experimental import (
    DEALT,
    DREW,
    FACE_DOWN,
    FOLLOWED,
    LED,
    NONE,
    OPENS,
    PRIVATE,
    PUBLIC,
    SUITS,
    TURNED_UP,
    Actions,
    Area,
    BaseState,
    Card,
    CardNames,
    Cards,
    Deck,
    Engine,
    Features,
    Game,
    GameOptions,
    Group,
    Histories,
    HistoryRules,
    Int,
    Ints,
    Layout,
    Log,
    Pile,
    Play,
    Position,
    Seat,
    Small,
    Suit,
    TableView,
    card_set,
    count,
    history_length,
    kernel,
    log_cards,
    log_event,
    lowest,
    only,
    random_member,
    random_subset,
    read_choice,
    read_event,
    read_set,
    refuse_unless,
    register_game,
    shuffle_into,
    without_lowest,
    write_choice,
    write_set,
)

DECK = Deck("24567JQK3A")
POINTS = (0, 0, 0, 0, 0, 2, 3, 4, 10, 11)
RANKS, CARDS, HAND_SIZE = len(POINTS), len(DECK), 3
ALL_CARDS = (1 << CARDS) - 1

OBSERVATION = Layout(
    Group("hand", CARDS, "the seat's own cards", by_suit=True),
    Group("unseen", CARDS, "the cards in the other hand, or face down in the talon", by_suit=True),
    Group("led", CARDS, "the card that has been led", by_suit=True),
    Group("face_up", CARDS, "the talon's last card, until it is drawn", by_suit=True),
    Group("won", CARDS, "the cards in the seat's own tricks", by_suit=True),
    Group("lost", CARDS, "the cards in the other seat's tricks", by_suit=True),
    Group("trump", 4, "the trump suit", by_suit=True),
    Group("on_turn", 1, "whether the seat is to play"),
    Group("opener", 1, "whether it led the first card"),
)
STATE = Layout(*OBSERVATION.groups, Group("other_hand", CARDS, "the other seat's cards", by_suit=True))
AT = STATE.starts


class Options(GameOptions):
    ranks: Int = Field(default=RANKS, ge=2, le=RANKS)
    """So many of the highest ranks are in the pack. With two, the exact best response is quick."""

    @property
    def seats(self) -> int:
        return 2

    def worst_loss(self) -> float:
        return 1.0


class State(BaseState, Protocol):
    pack: Cards
    gone: Cards
    """The cards that are not in this deal."""
    hands: Annotated[Ints, np.int64, 2]
    won: Annotated[Ints, np.int64, 2]
    talon: Annotated[Ints, np.int8, CARDS]
    """From the face-up card to the top, and then NONE."""
    talon_size: Small
    trump: Suit
    led: Card
    opener: Seat


def configure(state: State, options: Options) -> None:
    state.pack = card_set(card for card in range(CARDS) if card % RANKS >= RANKS - options.ranks)


# The rules


@kernel
def clear_table(state: State) -> None:
    state.hands[0] = state.hands[1] = state.won[0] = state.won[1] = state.talon_size = 0
    state.player = state.opener = 0
    state.gone, state.led, state.over = ALL_CARDS & ~state.pack, NONE, False
    for place in range(CARDS):
        state.talon[place] = NONE


@kernel
def deal(state: State) -> None:
    clear_table(state)
    for seat in range(2):
        state.hands[seat] = random_subset(state, state.pack & ~state.hands[0], HAND_SIZE)
    rest = state.pack & ~state.hands[0] & ~state.hands[1]
    shuffle_into(state, state.talon, 0, rest)
    state.talon_size, state.trump = count(rest), state.talon[0] // RANKS


@kernel
def legal_actions(state: State) -> Actions:
    return state.hands[state.player]


@kernel
def beats(card: Card, led: Card, trump: Suit) -> bool:
    return card > led if card // RANKS == led // RANKS else card // RANKS == trump


@kernel
def draw(state: State, seat: Seat) -> None:
    state.talon_size -= 1
    state.hands[seat] |= only(state.talon[state.talon_size])
    state.talon[state.talon_size] = NONE


@kernel
def step(state: State, card: int) -> None:
    seat = state.player
    state.hands[seat] &= ~only(card)
    if state.led == NONE:
        state.led, state.player = card, 1 - seat
        return
    winner = seat if beats(card, state.led, state.trump) else 1 - seat
    state.won[winner] |= only(card) | only(state.led)
    if state.talon_size:
        draw(state, winner)
        draw(state, 1 - winner)
    state.led, state.player, state.over = NONE, winner, state.hands[winner] == 0


@kernel
def points_in(cards: Cards) -> int:
    points = 0
    while cards:
        points, cards = points + POINTS[lowest(cards) % RANKS], without_lowest(cards)
    return points


@kernel
def payoff(state: State, seat: Seat) -> float:
    lead = points_in(state.won[seat]) - points_in(state.won[1 - seat])
    return 1.0 if lead > 0 else -1.0 if lead < 0 else 0.0


# What a seat sees


@kernel
def observe(state: State, seat: Seat, out: Features) -> None:
    seen = state.hands[seat] | state.won[0] | state.won[1] | only(state.led) | only(state.talon[0])
    write_set(out, AT.hand, CARDS, state.hands[seat])
    write_set(out, AT.unseen, CARDS, ALL_CARDS & ~state.gone & ~seen)
    write_choice(out, AT.led, state.led)
    write_choice(out, AT.face_up, state.talon[0])
    write_set(out, AT.won, CARDS, state.won[seat])
    write_set(out, AT.lost, CARDS, state.won[1 - seat])
    write_choice(out, AT.trump, state.trump)
    out[AT.on_turn], out[AT.opener] = seat == state.player, seat == state.opener


@kernel
def observe_table(state: State, seat: Seat, out: Features) -> None:
    observe(state, seat, out)
    write_set(out, AT.other_hand, CARDS, state.hands[1 - seat])


@kernel
def sample(state: State, features: Features) -> Seat:
    """The opener becomes seat 0. cardzoo refuses a world that doesn't give the features back."""
    clear_table(state)
    hand, unseen = read_set(features, AT.hand, CARDS), read_set(features, AT.unseen, CARDS)
    won, lost = read_set(features, AT.won, CARDS), read_set(features, AT.lost, CARDS)
    led, face_up = read_choice(features, AT.led, CARDS), read_choice(features, AT.face_up, CARDS)
    held = count(hand) - (led != NONE)
    if not hand or held > count(unseen) or count(unseen) >= CARDS:
        return NONE
    seat = state.player = 0 if features[AT.opener] else 1
    state.hands[seat], state.hands[1 - seat] = hand, random_subset(state, unseen, held)
    state.won[seat], state.won[1 - seat] = won, lost
    state.led, state.trump = led, read_choice(features, AT.trump, 4)
    state.gone |= ALL_CARDS & ~(hand | unseen | won | lost | only(led) | only(face_up))
    if face_up != NONE:
        state.talon[0], state.talon_size = face_up, 1 + count(unseen) - held
        shuffle_into(state, state.talon, 1, unseen & ~state.hands[1 - seat])
    return seat if state.talon_size % 2 == 0 and (state.talon_size or held == count(unseen)) else NONE


def view(state: State, viewer: Seat | None) -> TableView:
    def pile(cards: Cards, shown: bool = True, **look: Any) -> Pile:
        names = DECK.names_in(cards)
        return Pile(names, **look) if shown or viewer is None else Pile(hidden=len(names), **look)

    talon = [int(card) for card in state.talon[: state.talon_size]]
    middle = {
        "talon": pile(card_set(talon[1:]), shown=False, lies="stacked"),
        "face up": pile(card_set(talon[:1]), lies="under"),
        "led": pile(only(state.led), lies="in the trick"),
        "gone": pile(state.gone & state.pack, lies="gone"),
    }
    seats = tuple(
        Area(
            {
                "hand": pile(state.hands[seat], seat == viewer),
                "tricks": pile(state.won[seat], lies="stacked"),
            },
            {"points": str(points_in(state.won[seat]))},
        )
        for seat in range(2)
    )
    trick = () if state.led == NONE else (Play(1 - state.player, DECK.names[state.led]),)
    return TableView(Area(middle, {"trump": SUITS[state.trump]}, notes=()), seats, trick, SUITS[state.trump])


# Histories


@kernel
def log_opening(state: State, log: Log) -> None:
    for seat in range(2):
        log_cards(log, DEALT, seat, state.hands[seat], PRIVATE)
    log_cards(log, TURNED_UP, NONE, only(state.talon[0]), PUBLIC)
    log_event(log, OPENS, state.opener, NONE, PUBLIC)


@kernel
def log_step(before: State, card: int, after: State, log: Log) -> bool:
    log_event(log, LED if before.led == NONE else FOLLOWED, before.player, card, PUBLIC)
    for drawn in range(before.talon_size - after.talon_size):
        place, seat = before.talon_size - 1 - drawn, (after.player + drawn) % 2
        log_event(log, DREW, seat, before.talon[place], FACE_DOWN if place else PUBLIC)
    return False  # an episode is one deal


@kernel
def rewind(state: State, history: Histories, secrets: Ints) -> bool:
    """Undo the events, last first. A card that was drawn face down may be any in that hand."""
    observer = int(state.player)
    for row in range(history_length(history) - 1, -1, -1):
        kind, side, card = read_event(history, row)
        seat = (observer + side) % 2
        if kind == DREW:
            if state.talon_size == CARDS or not state.hands[seat]:
                return False
            card = random_member(state, state.hands[seat]) if card == NONE else card
            state.hands[seat] &= ~only(card)
            state.talon[state.talon_size] = card
            state.talon_size += 1
        elif kind in (LED, FOLLOWED):
            state.hands[seat] |= only(card)
            state.won[0], state.won[1] = state.won[0] & ~only(card), state.won[1] & ~only(card)
    state.player, state.led = state.opener, NONE
    return state.talon_size % 2 == 0


# Positions


class BriscolaPosition(Position):
    talon: CardNames = Field(default_factory=list)
    """In drawing order, so the face-up card is last."""
    trump: Literal["S", "H", "D", "C"]
    won: tuple[CardNames, CardNames] = ([], [])
    """The cards in each seat's tricks."""


def set_position(state: State, options: Options, given: object) -> None:
    position = BriscolaPosition.parse(given, "position key")
    position.check_seats(2)
    first, second, talon, *won = piles = DECK.numbers(*position.hands, position.talon, *position.won)
    named, trump = sum(map(card_set, piles)), SUITS.index(position.trump)
    refuse_unless(not named & ~int(state.pack), f"with ranks={options.ranks}, a card is not in the pack")
    refuse_unless(len(first) == len(second) <= HAND_SIZE, "the hands hold the same number, up to three")
    if talon:
        refuse_unless(len(first) == HAND_SIZE and len(talon) % 2 == 0, "a talon is even, beside full hands")
        refuse_unless(talon[-1] // RANKS == trump, "the face-up card is not a trump")
    state.hands[:], state.won[:] = [card_set(first), card_set(second)], list(map(card_set, won))
    state.talon[:], state.talon_size = talon[::-1] + [NONE] * (CARDS - len(talon)), len(talon)
    state.gone, state.trump = ALL_CARDS & ~named, trump
    state.player = state.opener = position.leader


def position_of(state: State) -> dict[str, Any]:
    return {
        "hands": [" ".join(DECK.names_in(cards)) for cards in state.hands],
        "talon": " ".join(DECK.names[card] for card in reversed(state.talon[: state.talon_size])),
        "trump": SUITS[state.trump],
        "won": [" ".join(DECK.names_in(cards)) for cards in state.won],
        "leader": int(state.opener),
    }


# Listing the deals, for the exact best response and for OpenSpiel


def packets_of(state: State) -> list[Cards]:
    return [*state.hands, *(1 << int(card) for card in state.talon[: state.talon_size])]


@kernel
def lay_out(state: State, packets: Ints) -> None:
    state.hands[0], state.hands[1] = packets[0], packets[1]
    for place in range(state.talon_size):
        state.talon[place] = lowest(packets[2 + place])
    state.trump = state.talon[0] // RANKS


@kernel
def rule(observation: Features, legal: Actions, settings: State) -> int:
    """Take the points that can be had, give away few, and spare the trumps."""
    led, trump = read_choice(observation, AT.led, CARDS), read_choice(observation, AT.trump, 4)
    best, best_gain = NONE, -100
    while legal:
        card, legal = lowest(legal), without_lowest(legal)
        at_stake, takes = points_in(only(card) | only(led)), led != NONE and beats(card, led, trump)
        gain = (at_stake if takes else -at_stake) - (5 + points_in(only(card))) * (card // RANKS == trump)
        if gain > best_gain:
            best, best_gain = card, gain
    return best


ENGINE = Engine(
    state=State,
    deal=deal,
    legal_actions=legal_actions,
    step=step,
    payoff=payoff,
    observe=observe,
    observe_table=observe_table,
    sample=sample,
    # A seat sees its hand, the face-up card, who opens, each draw and each card played.
    history=HistoryRules(max_events=2 * CARDS - 1, log_opening=log_opening, log_step=log_step, rewind=rewind),
    packets_of=packets_of,
    lay_out=lay_out,
    configure=configure,
    view=view,
    set_position=set_position,
    position_of=position_of,
    card_names=DECK.names,
    hidden_card_sets=("hands",),
    hidden_card_lists=("talon",),
)

GAME = Game(
    name="briscola",
    summary="Two seats take tricks for card points, with a trump and a talon",
    options=Options,
    action_names=DECK.names,
    actions_by_suit=DECK.by_suit(),
    observation=OBSERVATION,
    state=STATE,
    engine=ENGINE,
)

register_game(GAME, rule=rule)
