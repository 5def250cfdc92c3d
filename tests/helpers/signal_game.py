"""A game in which only the order of play gives a secret away.

Seat 0 holds the jack, the queen, and the king or the ace. It plays the jack and the queen, in either order.
Seat 1 then sees both on the table, and wins by naming the card that is left.
"""

from typing import Annotated, Protocol

import numpy as np

from cardzoo.experimental import (
    DEALT,
    LED,
    NONE,
    PRIVATE,
    PUBLIC,
    Area,
    BaseState,
    Cards,
    Engine,
    Flag,
    Game,
    GameOptions,
    Group,
    HistoryRules,
    Ints,
    Layout,
    TableView,
    has,
    kernel,
    log_cards,
    log_event,
    only,
    random_member,
    write_set,
)

CARDS = ("JS", "QS", "KS", "AS")
JACK, QUEEN, KING, ACE = range(4)
SIGNALS, SECRETS = 0b0011, 0b1100
OBSERVATION = Layout(*(Group(name, 4, name) for name in ("hand", "unseen", "played")))


class Options(GameOptions):
    @property
    def seats(self):
        return 2

    def worst_loss(self):
        return 1.0


class State(BaseState, Protocol):
    hands: Annotated[Ints, np.int64, 2]
    played: Cards
    guessed: Flag


@kernel
def deal(state):
    state.hands[0] = SIGNALS | only(random_member(state, SECRETS))
    state.hands[1] = state.played = state.player = 0
    state.over = state.guessed = False


@kernel
def legal_actions(state):
    return SECRETS if state.player else state.hands[0] & SIGNALS


@kernel
def step(state, action):
    if state.player:
        state.over, state.guessed = True, has(state.hands[0], action)
    else:
        state.hands[0] &= ~only(action)
        state.played |= only(action)
        state.player = state.played == SIGNALS


@kernel
def payoff(state, seat):
    return 1.0 if state.guessed == (seat == 1) else -1.0


@kernel
def observe(state, seat, out):
    write_set(out, 0, 4, state.hands[seat])
    write_set(out, 4, 4, ~(state.hands[seat] | state.played) & 0b1111)
    write_set(out, 8, 4, state.played)


@kernel
def log_opening(state, log):
    log_cards(log, DEALT, 0, state.hands[0], PRIVATE)


@kernel
def log_step(before, action, after, log):
    if before.player == 0:
        log_event(log, LED, 0, action, PUBLIC)
    return False


@kernel
def no_samples(state, features):
    return NONE


GAME = Game(
    name="signals",
    summary="Guess a card from the order of two others",
    options=Options,
    action_names=CARDS,
    observation=OBSERVATION,
    state=OBSERVATION,
    engine=Engine(
        state=State,
        deal=deal,
        legal_actions=legal_actions,
        step=step,
        payoff=payoff,
        observe=observe,
        observe_table=observe,
        sample=no_samples,
        history=HistoryRules(max_events=5, log_opening=log_opening, log_step=log_step),
        configure=lambda state, options: None,
        view=lambda state, viewer: TableView(middle=Area({}, {}), seats=(Area({}, {}),) * 2),
        card_names=CARDS,
        hidden_card_sets=("hands",),
    ),
)


class Signaller:
    """Leads the queen first if it holds the ace, and otherwise the jack. It always guesses the king."""

    def __init__(self, game, seed):
        pass

    def act(self, observations, masks):
        return np.where(masks[:, QUEEN] * observations[:, ACE], QUEEN, masks.argmax(axis=1))
