"""Kuhn poker, as a complete game outside the cardzoo package.

Two seats each put in a chip and get one of three cards. In turn, each passes or bets one more chip. A pass
after a bet folds. After two passes or two bets, the higher card wins.
"""

from typing import Annotated, Protocol

import numpy as np

from cardzoo.experimental import (
    NONE,
    Actions,
    Area,
    BaseState,
    Cards,
    Engine,
    Features,
    Game,
    GameOptions,
    Group,
    Ints,
    Layout,
    Pile,
    Seat,
    Small,
    TableView,
    kernel,
    lowest,
    only,
    read_choice,
    register_game,
    shuffle_into,
    write_choice,
)

CARD_NAMES = ("J", "Q", "K")
JACK, QUEEN, KING = range(3)
ALL_CARDS = 0b111
ACTION_NAMES = ("pass", "bet")
PASS, BET = range(2)
SPARE = 2

OBSERVATION = Layout(
    Group("card", 3, "the seat's own card"),
    Group("seat", 2, "whether it acts first or second"),
    Group("moves", 6, "for each of the up to three moves so far: pass or bet"),
    Group("shown", 3, "the other seat's card, after a showdown"),
)
STATE = Layout(*OBSERVATION.groups, Group("other_card", 3, "the other seat's card"))
AT = STATE.starts


class Options(GameOptions):
    @property
    def seats(self) -> int:
        return 2

    def worst_loss(self) -> float:
        return 2.0


class State(BaseState, Protocol):
    cards: Annotated[Ints, np.int8, 3]
    """Seat 0's, seat 1's and the spare one."""
    moves: Annotated[Ints, np.int8, 3]
    move_count: Small
    stakes: Annotated[Ints, np.int8, 2]


def configure(state: State, options: Options) -> None:
    """A game with options copies them into the state here."""


@kernel
def deal(state: State) -> None:
    shuffle_into(state, state.cards, 0, ALL_CARDS)
    state.player = state.move_count = 0
    state.over = False
    state.stakes[0] = state.stakes[1] = 1
    for index in range(3):
        state.moves[index] = NONE


def packets_of(state: State) -> list[Cards]:
    """With `lay_out`, this lets cardzoo list the deals. Each card is a packet of its own."""
    return [1 << int(state.cards[place]) for place in range(3)]


@kernel
def lay_out(state: State, packets: Ints) -> None:
    for place in range(3):
        state.cards[place] = lowest(packets[place])


@kernel
def legal_actions(state: State) -> Actions:
    return only(PASS) | only(BET)


@kernel
def step(state: State, action: int) -> None:
    seat = state.player
    answers_a_bet = state.stakes[1 - seat] > state.stakes[seat]
    state.moves[state.move_count] = action
    state.move_count += 1
    if action == BET:
        state.stakes[seat] += 1
    state.over = answers_a_bet or (action == PASS and seat == 1)
    state.player = 1 - seat


@kernel
def is_showdown(state: State) -> bool:
    return state.over and state.stakes[0] == state.stakes[1]


@kernel
def payoff(state: State, seat: Seat) -> float:
    other = 1 - seat
    if is_showdown(state):
        wins = state.cards[seat] > state.cards[other]
    else:
        wins = state.stakes[seat] > state.stakes[other]
    return float(state.stakes[other] if wins else -state.stakes[seat])


@kernel
def observe(state: State, seat: Seat, out: Features) -> None:
    write_choice(out, AT.card, state.cards[seat])
    write_choice(out, AT.seat, seat)
    for index in range(state.move_count):
        write_choice(out, AT.moves + 2 * index, state.moves[index])
    if is_showdown(state):
        write_choice(out, AT.shown, state.cards[1 - seat])


@kernel
def observe_table(state: State, seat: Seat, out: Features) -> None:
    observe(state, seat, out)
    write_choice(out, AT.other_card, state.cards[1 - seat])


@kernel
def sample(state: State, features: Features) -> Seat:
    """Deal until the observer holds its card, and make the same moves."""
    card, seat = read_choice(features, AT.card, 3), read_choice(features, AT.seat, 2)
    if card == NONE or seat == NONE:
        return NONE
    deal(state)
    while state.cards[seat] != card:
        deal(state)
    for index in range(3):
        move = read_choice(features, AT.moves + 2 * index, 2)
        if move != NONE and not state.over:
            step(state, move)
    return seat if state.player == seat and not state.over else NONE


def view(state: State, viewer: Seat | None) -> TableView:
    def pile(place: int, face_up: bool) -> Pile:
        return Pile((CARD_NAMES[state.cards[place]],)) if face_up or viewer is None else Pile(hidden=1)

    showdown = state.over and state.stakes[0] == state.stakes[1]
    moves = " ".join(ACTION_NAMES[state.moves[index]] for index in range(state.move_count))
    return TableView(
        middle=Area({"spare": pile(SPARE, False)}, {"moves": moves or "none"}),
        seats=tuple(
            Area({"hand": pile(seat, showdown or seat == viewer)}, {"stake": str(state.stakes[seat])})
            for seat in range(2)
        ),
    )


@kernel
def rule(observation: Features, legal: Actions, settings: State) -> int:
    """Never bluff: bet the king, and call with the queen too."""
    card = read_choice(observation, AT.card, 3)
    faces_a_bet = observation[AT.moves + BET] != 0 or observation[AT.moves + 2 + BET] != 0
    return BET if card == KING or (card == QUEEN and faces_a_bet) else PASS


ENGINE = Engine(
    state=State,
    deal=deal,
    legal_actions=legal_actions,
    step=step,
    payoff=payoff,
    observe=observe,
    observe_table=observe_table,
    sample=sample,
    packets_of=packets_of,
    lay_out=lay_out,
    configure=configure,
    view=view,
    card_names=CARD_NAMES,
    hidden_card_lists=("cards",),
)

GAME = Game(
    name="kuhn_poker",
    summary="Two seats, three cards and one round of betting",
    options=Options,
    action_names=ACTION_NAMES,
    observation=OBSERVATION,
    state=STATE,
    engine=ENGINE,
)

register_game(GAME, rule=rule)
