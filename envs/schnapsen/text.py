"""Schnapsen in words: the table by card names, the rules for a newcomer, and what happens."""

from collections.abc import Iterable, Iterator, Sequence
from types import MappingProxyType
from typing import Any

from cardzoo.envs.arrays import NONE, Seat
from cardzoo.envs.cards import RANK_WORDS, SUIT_WORDS, SUITS, card_set, members, spelled, suit_word
from cardzoo.envs.schnapsen.rules import HALFWAY
from cardzoo.envs.schnapsen.spec import DECK, EPISODES, PACKS, RULE_SETS, SMALL_PACKS, Options
from cardzoo.envs.schnapsen.state import (
    CLAIM,
    CLOSE,
    DEAL,
    EXCHANGE,
    HOUSE,
    MARRY,
    MATCH,
    OUT,
    POINTS,
    State,
    card_value_factor,
    points_in,
)
from cardzoo.envs.text.narration import Event, Narrator, OptionWords, Step, Topic, Voice, listed, winners
from cardzoo.envs.view import Area, Pile, Play, TableView, agent_name, counted

_FREE_FOLLOWING = "While the talon is open, any card may follow: nobody has to follow suit or to win."
_STRICT_RULES = "The follower must now beat the card led in its suit, or else follow suit, or else trump."
_EXCHANGING = "The jack of trumps may be swapped for the talon's face-up card."
_CLOSING = f"Nobody draws again, and the closer has to reach 66. {_STRICT_RULES}"
_CLAIMING = "A player on lead with 66 points may end the deal."
_LAST_TRICK = "If nobody goes out or closes, the last trick wins 1 game point."
_RACING = "In a race both players keep the points that they made, except for a closer that failed."
MARRIAGE = "A king and queen of one suit are worth 20, or 40 in trumps."
_AFTER_MARRIAGE = {
    "house": "Marrying needs a won trick. The points count at once, and both cards may stay in hand.",
    "standard": "They count once the player has a trick, and one of the two must be led.",
    "vu": "They count with the player's next trick, and the king must be led.",
}

TRICK_TERMS = {
    "trump": "Trumps are one suit whose cards beat those of all other suits.",
    "trick": "A trick is one card from each player. The first is the lead, and the best takes them all.",
}
_GLOSSARY = {
    **TRICK_TERMS,
    "talon": "The talon is the pile of cards left after the deal. Its face-up card is drawn last.",
    "game point": "Game points are the prize for a deal. The points in tricks only decide who wins it.",
}
_OPTION_WORDS = {
    "rules": OptionWords(
        "Rules",
        "The quick game has small hands. The university game, from Amsterdam, has no closing.",
        {"house": "quick", "standard": "Austrian", "vu": "university"},
    ),
    "cards": OptionWords(
        "Pack",
        "24 adds the nines. 8 and 10 are tiny packs of spades and hearts, whose cards count more.",
        {size: f"{size} cards" for size in (8, 10, 20, 24)},
    ),
    "hand_size": OptionWords(
        "Cards in hand", "3 in the quick game or with a tiny pack, otherwise usually 5."
    ),
    "going_out": OptionWords(
        "At 66 points",
        "Whether 66 points end the deal by themselves, or you have to say so.",
        {"auto": "you win at once", "claim": "you must claim"},
    ),
    "episode": OptionWords(
        "Play",
        "A match is for game points, 1 to 3 a deal. A race adds up the points in tricks.",
        {"deal": "one deal", "match": "a match", "points": "a points race"},
    ),
    "target": OptionWords("Up to", "The score that wins a match or a race."),
}

_OFFERS = {
    "exchange": Event("Exchange the jack", _EXCHANGING),
    "close": Event("Close the talon", _CLOSING),
    "claim": Event(f"Claim {OUT}", _CLAIMING),
}
_BY_GOING_OUT, _BY_GOOD_CLOSE, _BY_FAILED_CLOSE, _BY_LAST_TRICK = range(4)


def view(state: State, viewer: Seat | None) -> TableView:
    seats = tuple(_seat(state, seat, viewer) for seat in range(2))
    trick = () if state.led == NONE else (Play(1 - int(state.player), DECK.names[state.led]),)
    return TableView(_middle(state, viewer), seats, trick, SUITS[state.trump])


class SchnapsenNarrator(Narrator):
    title = "Schnapsen"
    long_game = MappingProxyType({"episode": "match"})
    short_game = MappingProxyType({"episode": "deal", "target": None})
    option_words = _OPTION_WORDS
    glossary = _GLOSSARY
    chapters = ("Going out", "Closing the talon", "A close that fails", "The last trick")

    def rulebook(self, options: Options) -> Iterator[Topic]:
        can_close = options.rules != "vu"
        claim = f" {_CLAIMING} Until then it goes on." if options.going_out == "claim" else ""
        yield Topic(
            "The aim",
            f"Go out: be the first to 66 points in a deal, from tricks and marriages.{claim} "
            + _winning(options.episode, options.target),
        )
        suits = " in spades and hearts" if options.cards in SMALL_PACKS else ""
        yield Topic(
            "The cards",
            f"There are {options.cards} cards{suits}, and each player holds {options.hand_size}. "
            f"{card_points(options.cards)} The talon's face-up card sets trumps.",
        )
        ends = ["used up", "closed"] if can_close else ["used up"]
        yield Topic(
            "Tricks",
            "The higher card of the suit led wins, unless the other is a trump. The winner scores both "
            "cards, draws first and leads next. At first you may follow with any card. "
            f"Once the talon is {listed(ends, 'or')}, you must beat the card led in its suit, or else follow "
            "suit, or else trump.",
        )
        yield Topic("Marriages", f"Show one before you lead. {_marrying(options.rules)}")
        yield Topic("Exchanging", f"Before you lead, while the talon is open. {_EXCHANGING}")
        if can_close:
            cost = "" if options.episode == "points" else f" {_failed_close(options.rules)}"
            yield Topic(
                "Closing",
                f"Before you lead, you may close the talon. Nobody draws again, and you must go out.{cost}",
            )
        if options.episode == "points":
            yield Topic("Scoring", _RACING)
        else:
            at_close = (
                " After a close, what the loser had then counts." if options.rules == "standard" else ""
            )
            yield Topic("Scoring", f"{_going_out(options.rules)}{at_close} {_LAST_TRICK}")

    def chapter_of(self, state: State) -> int:
        return _ending(state)

    def opening(self, state: State, voice: Voice) -> Iterator[Event]:
        face_up = f": {_card(state.talon[0])} lies face up with the talon" if state.talon_size else ""
        yield Event(
            f"{SUIT_WORDS[state.trump].capitalize()} are trumps{face_up}.",
            f"The first to {OUT} points wins the deal. {card_points(int(state.deck).bit_count())}",
        )
        yield from told_open_trick(view(state, voice.viewer).trick, voice)

    def events(self, step: Step, voice: Voice) -> Iterator[Event]:
        seat, action, _, before, after = step
        if action == EXCHANGE:
            swap = f"{_card(after.talon[0])} for {_card(before.talon[0])}"
            yield Event(f"{voice.does(seat, 'exchange')} {swap}.", _EXCHANGING)
        elif action == CLOSE:
            yield Event(f"{voice.does(seat, 'close')} the talon.", _CLOSING)
        elif action == CLAIM:
            yield Event(f"{voice.does(seat, 'claim')}.", _CLAIMING)
        elif action >= MARRY:
            yield Event(told_marriage(step, voice), _marrying(RULE_SETS[before.rules]))
        elif before.led == NONE:
            yield Event(f"{voice.does(seat, 'lead')} {spelled(step.name)}.")
        else:
            rule = _FREE_FOLLOWING if before.talon_size and before.closer == NONE else ""
            yield Event(f"{voice.does(seat, 'play')} {spelled(step.name)}.", rule)
            yield from _trick(step, voice)

    def outcome(self, step: Step, voice: Voice) -> Iterable[Event]:
        return _end_of_deal(step.before, step.after, voice) if step.after.over else ()

    def result(self, state: State, payoffs: Sequence[float], voice: Voice) -> str:
        (winner,) = winners(payoffs)
        if state.episode == DEAL:
            return f"{voice.does(winner, 'win')} the deal, for {counted(int(payoffs[winner]), 'game point')}."
        contest = "match" if state.episode == MATCH else "race"
        score = f"{state.score[winner]} to {state.score[1 - winner]}"
        return f"{voice.does(winner, 'win')} the {contest}, {score}."

    def waiting(self, state: State, voice: Voice) -> str:
        return f"{voice.does(state.player, 'are')} to {'lead' if state.led == NONE else 'follow'}."

    def choices(self, state: State, legal: Sequence[str], voice: Voice) -> str:
        return told_choices(state, legal, voice) + _why_no_marriage(state)

    def offer(self, state: State, name: str) -> Event:
        return _OFFERS.get(name) or Event(marriage_label(name), _marrying(RULE_SETS[state.rules]))


def card_points(pack_size: int) -> str:
    pack = PACKS[pack_size]
    factor = card_value_factor(card_set(map(DECK.number, pack.names)))
    values = (
        f"{RANK_WORDS[rank]} {factor * points_in(1 << DECK.number(f'{rank}S'))}" for rank in pack.ranks[::-1]
    )
    return f"{', '.join(values).capitalize()}: that is also their order."


def marriage_label(name: str) -> str:
    return f"Marry in {suit_word(name[-1])}" if name.startswith("marry:") else ""


def told_open_trick(trick: Sequence[Play], voice: Voice) -> Iterator[Event]:
    """For a position that begins in the middle of a trick."""
    for place, (seat, card, _) in enumerate(trick):
        yield Event(f"{voice.does(seat, 'have')} {'played' if place else 'led'} {spelled(card)}.")


def told_marriage(step: Step, voice: Voice) -> str:
    gained = (step.after.points - step.before.points).sum()
    waiting = (step.after.pending - step.before.pending).sum()
    couple = listed(spelled(rank + step.name[-1]) for rank in "KQ")
    worth = f"{gained} points" if gained else f"{waiting} points, which don't count yet"
    return f"{voice.does(step.seat, 'marry')} {couple} for {worth}."


def told_choices(state: Any, legal: Sequence[str], voice: Voice) -> str:
    """For a turn at a trick, in either kind of Schnapsen."""
    cards = [spelled(name) for name in legal if name in DECK.names]
    is_free = len(cards) == int(state.hands[state.player]).bit_count() > 1
    verb = "lead" if state.led == NONE else "follow with"
    who = "You" if state.player == voice.you else voice.name(state.player)
    text = f"{who} may {verb} any card" if is_free else f"{who} must {verb} {listed(cards, 'or')}"
    first = [marriage_label(name).lower() or name for name in legal if name not in DECK.names]
    return f"{text}, or first {listed(first, 'or')}." if first else f"{text}."


def told_trick(won_by: str, led: str, cards: Sequence[str], trump: str) -> str:
    """The rule by which the card `won_by` took a trick of `cards`."""
    if won_by[1] != led[1]:
        return "A trump beats every card of another suit."
    if all(card == led or card[1] != led[1] for card in cards):
        unless = "" if trump in ("", led[1]) else " unless it is a trump"
        return f"A card of another suit can't win{unless}."
    return "The highest card of the suit led wins."


def _middle(state: State, viewer: Seat | None) -> Area:
    talon = [DECK.names[state.talon[place]] for place in range(state.talon_size)]
    face_down = tuple(talon[:0:-1])  # in drawing order
    piles = {
        "talon": Pile(face_down) if viewer is None else Pile(hidden=len(face_down), lies="stacked"),
        "face up": Pile(tuple(talon[:1]), lies="under" if state.closer == NONE else "over"),
        "led": Pile(() if state.led == NONE else (DECK.names[state.led],), lies="in the trick"),
        "out of play": Pile(DECK.names_in(state.set_aside), lies="gone"),
    }
    facts = {"trump": SUIT_WORDS[state.trump], "first lead": agent_name(state.first_leader)}
    if state.closer != NONE:
        trick = "a trick" if state.trick_at_close else "no trick"
        facts["closed by"] = f"{agent_name(state.closer)} against {state.points_at_close} points and {trick}"
    if state.must_lead != NONE:
        facts["must lead from the marriage in"] = SUIT_WORDS[state.must_lead]
    return Area(piles, facts, () if state.closer == NONE else ("Talon closed",))


def _seat(state: State, seat: Seat, viewer: Seat | None) -> Area:
    held, shown = int(state.hands[seat]), int(state.shown)
    if viewer in (seat, None):
        hand = Pile(DECK.names_in(held))
    else:
        face_down = sum(1 << int(state.talon[place]) for place in range(1, state.talon_size))
        excluded = int(state.excluded[seat]) & (face_down | held)
        hand = Pile(DECK.names_in(held & shown), (held & ~shown).bit_count(), DECK.names_in(excluded))

    facts = {"points": str(state.points[seat]) + ("" if state.has_trick[seat] else " (no trick)")}
    if state.pending[seat]:
        facts["pending"] = str(state.pending[seat])
    if state.marriages[seat]:
        facts["married in"] = " and ".join(SUIT_WORDS[suit] for suit in members(state.marriages[seat]))
    if held & shown:
        facts["has shown"] = " ".join(DECK.names_in(held & shown))
    if state.episode != DEAL:
        facts["score"] = f"{state.score[seat]} of {state.target}"
    piles = {"hand": hand, "won": Pile(DECK.names_in(state.won[seat]), lies="gone")}
    return Area(piles, facts, _notes(state, seat))


def _notes(state: State, seat: Seat) -> tuple[str, ...]:
    notes = (
        f"{state.points[seat]} points",
        f"{state.pending[seat]} pending" if state.pending[seat] else "",
        "closed" if state.closer == seat else "",
        "" if state.episode == DEAL else f"score {state.score[seat]}/{state.target}",
    )
    return tuple(filter(None, notes))


def _marrying(rules: str) -> str:
    return f"{MARRIAGE} {_AFTER_MARRIAGE[rules]}"


def _going_out(rules: str) -> str:
    limits = "under 33 points, 2 if under 66" if rules == "house" else "no trick, 2 if under 33 points"
    return f"Going out wins 3 game points if the loser has {limits}, and otherwise 1."


def _failed_close(rules: str) -> str:
    if rules == "house":
        three = "the closer took no trick, or has under 33 points when the other player goes out"
    else:
        three = "the other player had no trick at the close"
    return f"A failed close costs 2 game points, or 3 if {three}."


def _winning(episode: str, target: int | None) -> str:
    return {
        "deal": "The game is a single deal. People usually play a match, to 7 game points.",
        "match": f"Game points add up from deal to deal, and the first to {target} wins the match.",
        "points": f"Points add up from deal to deal. Once a total has reached {target}, the higher one wins. "
        "Game points play no part in a race.",
    }[episode]


def _why_no_marriage(state: State) -> str:
    """For a seat that holds a king and queen, and has yet to take a trick."""
    seat = state.player
    held = DECK.names_in(state.hands[seat])
    suits = [SUIT_WORDS[at] for at, suit in enumerate(SUITS) if f"K{suit}" in held and f"Q{suit}" in held]
    if not suits or state.has_trick[seat] or (state.rules != HOUSE and state.led == NONE):
        return ""
    needed = "a won trick" if state.rules == HOUSE else "the lead"
    return f" Marrying in {listed(suits, 'or')} needs {needed} first."


def _card(number: int) -> str:
    return spelled(DECK.names[number])


def _trick(step: Step, voice: Voice) -> Iterator[Event]:
    seat, _, reply, before, after = step
    winner, led = int(after.player), DECK.names[before.led]
    married = int(before.pending[winner] - after.pending[winner])
    worth = int(after.points[winner] - before.points[winner]) - married
    marriages = f", plus {married} from marrying" if married else ""
    yield Event(
        f"{voice.does(winner, 'take')} the trick for {worth} points{marriages}, "
        f"and {voice.verb(winner, 'have')} {after.points[winner]}.",
        told_trick(reply if winner == seat else led, led, (led, reply), SUITS[before.trump]),
    )
    if after.talon_size < before.talon_size:
        draws = []
        for each in (winner, 1 - winner):
            drawn = int(after.hands[each]) & ~int(before.hands[each])
            seen = voice.sees(each) or drawn & int(after.shown)
            draws.append(f"{voice.does(each, 'draw')} {_card(drawn.bit_length() - 1) if seen else 'a card'}.")
        yield Event(" ".join(draws), "While the talon is open both draw, the winner first.")
        if not after.talon_size:
            yield Event("The talon is used up.", _STRICT_RULES)


def _went_out(state: State) -> bool:
    """Whether the seat that ended the deal has gone out, and not just taken the last trick."""
    return bool(state.points[state.player] >= OUT)


def _ending(state: State) -> int:
    if state.closer == NONE:
        return _BY_GOING_OUT if _went_out(state) else _BY_LAST_TRICK
    return _BY_GOOD_CLOSE if _went_out(state) and state.player == state.closer else _BY_FAILED_CLOSE


def _end_of_deal(before: State, after: State, voice: Voice) -> Iterator[Event]:
    seat, closer = int(after.player), int(after.closer)
    gains = [int(after.score[each] - before.score[each]) for each in range(2)]
    if _went_out(after):
        yield Event(
            f"{voice.does(seat, 'go')} out with {after.points[seat]} points.", f"{OUT} points end a deal."
        )
    else:
        yield Event("The cards have run out, and nobody has gone out.")
    if _ending(after) == _BY_FAILED_CLOSE:
        points = after.points[closer]
        short = f"only {points} of {OUT} points" if points < OUT else f"{points} points that were not claimed"
        yield Event(
            f"{voice.does(closer, 'have')} closed and failed, with {short}.",
            "The closer has to go out first.",
        )

    if after.episode == POINTS:
        added = (f"{voice.does(each, 'add')} {counted(gains[each], 'point')}." for each in range(2))
        yield Event(" ".join(added), _RACING)
    else:
        winner = gains.index(max(gains))
        reason, rule = _why_so_many(after, winner, gains[winner], voice)
        yield Event(f"{voice.does(winner, 'win')} {counted(gains[winner], 'game point')}{reason}.", rule)
    if after.episode != DEAL:
        yield Event(
            f"The score is {voice.each_with(after.score[each] for each in range(2))}.",
            _winning(EPISODES[after.episode], after.target),
        )


def _why_so_many(state: State, winner: Seat, game_points: int, voice: Voice) -> tuple[str, str]:
    """The end of a sentence that gives the game points, and the rule."""
    ending, rules, loser = _ending(state), RULE_SETS[state.rules], 1 - winner
    if ending == _BY_LAST_TRICK:
        return " for the last trick", _LAST_TRICK
    loser_has = f"{voice.name(loser)} {voice.verb(loser, 'have')}"
    if ending == _BY_FAILED_CLOSE:
        if game_points == 2:
            reason = " for the failed close"
        elif state.rules == HOUSE:
            reason = f": {loser_has} {f'under {HALFWAY} points' if state.has_trick[loser] else 'no trick'}"
        else:
            reason = f": {voice.name(winner)} had no trick at the close"
        return reason, _failed_close(rules)
    if ending == _BY_GOOD_CLOSE and state.rules != HOUSE:
        had = f"{state.points_at_close} points" if state.trick_at_close else "no trick"
        rule = f"{_going_out(rules)} After a close, as things stood then."
        return f": {voice.name(loser)} had {had} at the close", rule
    has = f"{state.points[loser]} points" if state.has_trick[loser] else "no trick"
    return f": {loser_has} {has}", _going_out(rules)
