import pytest
from playing import legal, named, play, start

import cardzoo

POSITION = {"hands": ["AS TS KS QS JS AH", "TH KH QH JH AD TD", "KD QD JD AC TC KC"], "trump": "S"}


@pytest.mark.parametrize("moves", ["", "bid:normal", "bid:normal pass pass QC JC"])
def test_the_option_takes_away_only_that_bid(moves):
    allowed, barred = (
        legal(play(start("dreierschnapsen", POSITION, bettler=on), moves)) for on in (True, False)
    )
    assert allowed - barred == named("bid:bettler") and barred < allowed


def test_a_position_in_bettler_needs_the_option():
    with pytest.raises(cardzoo.CardzooError, match="a bettler needs the option bettler"):
        start("dreierschnapsen", POSITION | {"contract": "bettler"}, bettler=False)


@pytest.mark.parametrize(("agent", "deals"), [("rule", 2000), ("ppo", 200), ("search:budget=20", 10)])
def test_every_agent_plays_without_it(agent, deals):
    result = cardzoo.evaluate(agent, "rule", "dreierschnapsen", deals=deals, bettler=False)
    assert result.options["bettler"] is False and result.payoffs.any()
