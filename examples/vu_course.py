"""A cardzoo agent as a bot of VU Amsterdam's course engine, against that course's RdeepBot.

    pip install --no-deps schnapsen==0.0.5
    python examples/vu_course.py AGENT [--deals N] [--seed S] [--samples 16] [--depth 4]

The course's engine deals, referees and scores. Each deal is played twice, with AGENT leading and following.
"""

import argparse
import importlib.util
import random
import sys
import time
import types
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cardzoo

try:
    from schnapsen import game as course
except ImportError:
    sys.exit("This needs the course's engine: pip install --no-deps schnapsen==0.0.5")

GAME, OPTIONS = "schnapsen", {"rules": "vu"}
SUITS = "SHDC"
DEALT, TURNED_UP, OPENS, LED, FOLLOWED, DREW, CALLED = 1, 2, 3, 4, 5, 6, 9
"""The kinds of event in a history."""
YARDSTICK = (64, 10)
"""The RdeepBot whose thinking time is measured for comparison."""


def rdeep_bot(samples: int, depth: int, seed: int) -> course.Bot:
    """`schnapsen.bots` imports Flask and scikit-learn for other bots, so this loads RdeepBot without it."""
    if "schnapsen.bots" not in sys.modules and not all(map(importlib.util.find_spec, ("flask", "sklearn"))):
        package = sys.modules["schnapsen.bots"] = types.ModuleType("schnapsen.bots")
        package.__path__ = [course.__file__.removesuffix("game.py") + "bots"]
    from schnapsen.bots.rdeep import RdeepBot

    return RdeepBot(samples, depth, random.Random(seed))


def name_of(card: Any) -> str:
    return card.rank.name[0] + card.suit.name[0]


def names_of(cards: Iterable[Any]) -> set[str]:
    return {name_of(card) for card in cards if card is not None}


def action_of(move: course.Move) -> str:
    """The course's marriage leads the king too, which cardzoo makes a second, forced action."""
    if move.is_trump_exchange():
        return "exchange"
    return f"marry:{move.suit.name[0]}" if move.is_marriage() else name_of(move.card)


class CardzooBot(course.Bot):
    """Plays as the agent called `name`. It remembers nothing, and reads only the perspective it is given."""

    def __init__(self, name: str, seed: int = 0) -> None:
        super().__init__(name)
        self.agent = cardzoo.load_agent(name, GAME, seed=seed, **OPTIONS)
        env = cardzoo.make(GAME, history=True, **OPTIONS)
        self.actions, self.layout = env.action_names, env.observation_layout
        self.spaces = env.observation_space("player_0")

    def get_move(self, perspective: course.PlayerPerspective, leader_move: course.Move | None) -> course.Move:
        moves = {action_of(move): move for move in perspective.valid_moves()}
        mask = np.array([action in moves for action in self.actions], np.int8)
        history = self.recall(perspective, leader_move) if self.agent.wants_history else None
        return moves[self.actions[self.agent.act(self.observe(perspective, leader_move), mask, history)]]

    def recall(self, view: course.PlayerPerspective, leader_move: course.Move | None) -> NDArray[np.int8]:
        history = np.zeros(self.spaces["history"].shape, np.int8)
        for row, (kind, side, name) in enumerate(what_it_saw(view, leader_move, self.actions)):
            history[row] = kind, side, 0 if name is None else 1 + self.actions.index(name)
        return history

    def observe(self, view: course.PlayerPerspective, leader_move: course.Move | None) -> NDArray[np.float32]:
        features = np.zeros(self.spaces["observation"].shape, np.float32)
        for group, value in what_it_knows(view, leader_move).items():
            part = features[self.layout[group]]
            if isinstance(value, set):
                members = SUITS if len(part) == len(SUITS) else self.actions
                part[[members.index(name) for name in value]] = 1
            else:
                part[:] = value
        return features


def what_it_knows(view: course.PlayerPerspective, leader_move: course.Move | None) -> dict[str, Any]:
    """Groups of the observation, as sets of cards or suits, or as numbers. The others are all zeros."""
    trump, history = view.get_trump_suit().name[0], view.get_game_history()
    hand, face_up = names_of(view.get_hand()), names_of([view.get_trump_card()])
    won = names_of(view.get_won_cards()), names_of(view.get_opponent_won_cards())
    scores = view.get_my_score(), view.get_opponent_score()
    points, pending = [each.direct_points for each in scores], [each.pending_points for each in scores]

    shown: tuple[set[str], set[str]] = set(), set()  # pairs are (own, other)
    marriages: tuple[set[str], set[str]] = set(), set()
    led: set[str] = set()
    for index, (then, trick) in enumerate(history):
        leader = 0 if then.am_i_leader() else 1
        if trick is not None and trick.is_trump_exchange():
            shown[leader].add(name_of(trick.trump_card))
            continue
        lead = leader_move if trick is None else trick.leader_move
        if lead is None:
            continue
        if lead.is_marriage():
            marriages[leader].add(lead.suit.name[0])
            shown[leader].update(names_of(lead.cards))
            if trick is None:  # the course books a marriage only once its trick is complete
                pending[leader] += 40 if lead.suit.name[0] == trump else 20
            lead = lead.underlying_regular_move()
        if trick is None:
            led.add(name_of(lead.card))
        elif then.get_talon_size() == 2:  # the trick's loser draws the face-up card
            shown[history[index + 1][0].am_i_leader()].add(name_of(then.get_trump_card()))

    gone = won[0] | won[1] | led
    deck = {rank + suit for rank in "JQKTA" for suit in SUITS}
    unseen = deck - gone - hand - face_up - shown[1]
    leads_first = history[0][0].am_i_leader()
    return {
        "trump": {trump},
        "hand": hand,
        "unseen": unseen,
        "led": led,
        "face_up": face_up,
        "other_shown": shown[1] - gone,
        "own_shown": shown[0] - gone,
        "own_won": won[0],
        "other_won": won[1],
        "own_marriages": marriages[0],
        "other_marriages": marriages[1],
        "turn": [1, 0],
        "leader": [not led, bool(led)],
        "first_leader": [leads_first, not leads_first],
        "talon_size": np.arange(10) == view.get_talon_size() // 2,
        "points": [each / 66 for each in points],
        "has_33": [each >= 33 for each in points],
        "pending": [each / 40 for each in pending],
        "has_trick": [bool(each) for each in won],
    }


def what_it_saw(
    view: course.PlayerPerspective, leader_move: course.Move | None, card_order: Sequence[str]
) -> Iterator[tuple[int, int, str | None]]:
    """The history's events: what happened, to whom (0 is the bot), and with which card or call."""
    moments = view.get_game_history()
    opening = moments[0][0]
    yield from ((DEALT, 0, card) for card in sorted(names_of(opening.get_hand()), key=card_order.index))
    yield TURNED_UP, 0, name_of(opening.get_trump_card())
    yield OPENS, 0 if opening.am_i_leader() else 1, None

    for index, (then, trick) in enumerate(moments):
        leader = 0 if then.am_i_leader() else 1
        if trick is not None and trick.is_trump_exchange():
            yield CALLED, leader, "exchange"
            continue
        lead = leader_move if trick is None else trick.leader_move
        if lead is not None and lead.is_marriage():
            yield CALLED, leader, action_of(lead)
            lead = lead.underlying_regular_move()
        if lead is not None:
            yield LED, leader, name_of(lead.card)
        if trick is None:
            return
        yield FOLLOWED, 1 - leader, name_of(trick.follower_move.card)
        if then.get_talon_size():
            after = moments[index + 1][0]
            (drawn,) = names_of(after.get_hand()) - names_of(then.get_hand())
            if after.am_i_leader():
                yield DREW, 0, drawn
                yield DREW, 1, name_of(then.get_trump_card()) if then.get_talon_size() == 2 else None
            else:
                yield from ((DREW, 1, None), (DREW, 0, drawn))


class Timed(course.Bot):
    """Keeps the CPU time of each of a bot's moves. A `shadow` is asked at every position too, and ignored."""

    def __init__(self, bot: course.Bot) -> None:
        super().__init__(str(bot))
        self.bot, self.seconds = bot, []
        self.shadow: Timed | None = None

    def get_move(self, perspective: course.PlayerPerspective, leader_move: course.Move | None) -> course.Move:
        if self.shadow is not None:
            self.shadow.get_move(perspective, leader_move)
        began = time.process_time()
        move = self.bot.get_move(perspective, leader_move)
        self.seconds.append(time.process_time() - began)
        return move


def play_deal(bot: course.Bot, opponent: course.Bot, seed: int, deal: int) -> list[int]:
    """The game points that `bot` wins or loses as the first leader, and then as the follower."""
    engine, results = course.SchnapsenGamePlayEngine(), []
    for pair in ((bot, opponent), (opponent, bot)):
        winner, game_points, _ = engine.play_game(*pair, random.Random(f"{seed} {deal}"))
        results.append(game_points if winner is bot else -game_points)
    return results


def report(name: str, deals: int, seed: int, samples: int, depth: int, timed_deals: int) -> str:
    play_deal(CardzooBot(name, seed), rdeep_bot(1, 2, seed), seed, -1)  # compiling is not thinking
    bot, opponent = Timed(CardzooBot(name, seed)), Timed(rdeep_bot(samples, depth, seed))
    yardstick, results = Timed(rdeep_bot(*YARDSTICK, seed)), np.zeros((deals, 2))
    for deal in range(deals):
        bot.shadow = yardstick if deal < timed_deals else None
        results[deal] = play_deal(bot, opponent, seed, deal)
        if sys.stderr.isatty():
            print(f"{deal + 1:,} of {deals:,} deals", end="\r", file=sys.stderr)

    rival = f"RdeepBot({samples}, {depth})"
    result = cardzoo.Evaluation(results, name, "", rival, "", "schnapsen-v0", {"rules": "vu"}, seed)
    low, high = result.ci95
    clocks = [(name, bot), (rival, opponent), (f"RdeepBot{YARDSTICK}, in {name}'s positions", yardstick)]
    return "\n".join(
        [
            f"{name} ({bot.bot.agent.mode}) against {rival}: {deals:,} deals from each seat, seed {seed}",
            f"game points a deal {result.mean_payoff:+.3f}, 95% interval [{low:+.3f}, {high:+.3f}], "
            f"wins {result.win_rate:.1%} of {result.games:,} games",
            "CPU time a move:",
            *(
                f"  {label}: mean {1000 * np.mean(timed.seconds):.1f} ms, "
                f"longest {1000 * max(timed.seconds):.1f} ms, over {len(timed.seconds):,} moves"
                for label, timed in clocks
                if timed.seconds
            ),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agent", help="a name such as search or ppo:greedy=true, or a checkpoint")
    parser.add_argument("--deals", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--samples", type=int, default=16, help="RdeepBot's samples for each move")
    parser.add_argument("--depth", type=int, default=4, help="the tricks that it looks ahead")
    parser.add_argument("--timed-deals", type=int, default=10, help=f"deals that time RdeepBot{YARDSTICK}")
    given = parser.parse_args()
    # At depth 1, RdeepBot divides by zero after an exchange.
    for option, least in {"deals": 2, "seed": 0, "samples": 1, "depth": 2, "timed_deals": 0}.items():
        if getattr(given, option) < least:
            parser.error(f"--{option.replace('_', '-')} must be at least {least}")
    try:
        print(report(given.agent, given.deals, given.seed, given.samples, given.depth, given.timed_deals))
    except cardzoo.CardzooError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
