"""Deals that several tests share. Seat 0 is forehand, and the two cards left out are the talon."""

from playing import play, start

GAME = "dreierschnapsen"

LOW_CARDS = ["JS QS JH QH JD JC", "KS TS KH QD KD QC", "AS TH AH TD KC TC"]
ALL_SPADES_AND_AN_ACE = ["AS TS KS QS JS AH", "KH QH AD KD AC KC", "TH JH TD QD TC QC"]
ALL_SPADES_AND_A_TEN = ["AS TS KS QS JS TH", "KH QH AD KD AC KC", "AH JH TD QD TC QC"]
TRUMPS_WITH_SEAT_1 = ["JS KH QH KD QD KC", "AS TS KS QS AH TH", "JH AD TD AC TC QC"]


def in_play(contract, hands, trump="S", settings=None, **keys):
    return start(GAME, {"hands": hands, "contract": contract, "trump": trump, **keys}, **settings or {})


def at_auction(calls="", hands=ALL_SPADES_AND_AN_ACE, **keys):
    """The talon is JD JC unless other hands are given."""
    return play(start(GAME, {"hands": hands, "trump": "S", **keys}), calls)


def bids(contracts):
    return {f"bid:{contract}" for contract in contracts.split()}
