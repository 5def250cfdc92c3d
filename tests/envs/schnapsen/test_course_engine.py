"""The `vu` rules against the course's own engine, which plays while cardzoo follows each move."""

import random
from collections import Counter

import pytest
from playing import cards_in, legal, named, over, payoffs, play, turn

import cardzoo

course = pytest.importorskip("schnapsen.game", reason="pip install --no-deps schnapsen==0.0.5")

DEALS = 3000


def name_of(card):
    return card.rank.name[0] + card.suit.name[0]


def action_of(move):
    if move.is_trump_exchange():
        return "exchange"
    return f"marry:{move.suit.name[0]}" if move.is_marriage() else name_of(move.card)


class Mirror(course.Bot):
    """Checks that cardzoo's table is like its own, then makes the same random move at both."""

    def __init__(self, env, seat, chooser, seen):
        super().__init__(f"seat {seat}")
        self.env, self.seat, self.chooser, self.seen = env, seat, chooser, seen

    def get_move(self, perspective, leader_move):
        moves = perspective.valid_moves()
        assert not over(self.env)
        assert turn(self.env) == self.seat
        assert legal(self.env) == {action_of(move) for move in moves}
        assert cards_in(self.env, self.seat, "hand") == {name_of(card) for card in perspective.get_hand()}
        if leader_move is None:  # the course books a marriage only once its trick is complete
            self.check_scores(perspective)

        move = self.chooser.choice(moves)
        play(self.env, action_of(move))
        self.seen[action_of(move).partition(":")[0]] += 1
        if move.is_marriage():
            led = name_of(move.underlying_regular_move().card)
            assert legal(self.env) == named(led)
            play(self.env, led)
        return move

    def check_scores(self, perspective):
        state = self.env.episode.states[0]
        scores = {self.seat: perspective.get_my_score(), 1 - self.seat: perspective.get_opponent_score()}
        for seat, score in scores.items():
            assert (state["points"][seat], state["pending"][seat]) == (
                score.direct_points,
                score.pending_points,
            )

    def notify_game_end(self, won, perspective):
        self.check_scores(perspective)
        self.seen["results"] += 1


def test_vu_agrees_on_every_legal_move_score_and_result():
    engine, env = course.SchnapsenGamePlayEngine(), cardzoo.make("schnapsen", rules="vu")
    chooser, seen = random.Random(0), Counter()
    bots = [Mirror(env, seat, chooser, seen) for seat in (0, 1)]
    for _ in range(DEALS):
        deck = engine.deck_generator.shuffle_deck(engine.deck_generator.get_initial_deck(), chooser)
        *hands, talon = engine.hand_generator.generateHands(deck)
        names = [[name_of(card) for card in cards] for cards in (*hands, talon)]
        env.reset(seed=0, options={"position": {"hands": names[:2], "talon": names[2]}})
        leader, follower = (course.BotState(bot, hand) for bot, hand in zip(bots, hands, strict=True))

        start = course.GameState(leader, follower, talon, previous=None)
        winner, game_points, score = engine.play_game_from_state(start, leader_move=None)
        assert payoffs(env) == [game_points if bot is winner else -game_points for bot in bots]
        seen[game_points if score.direct_points >= 66 else "last trick"] += 1

    assert seen["results"] == 2 * DEALS
    assert all(seen[event] >= 50 for event in ("marry", "exchange", "last trick", 1, 2, 3)), seen
