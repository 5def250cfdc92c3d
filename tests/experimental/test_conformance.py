"""Every built-in game, with every option, passes the check that users' games get."""

from setups import all_setups, main_setups

import cardzoo
from cardzoo.experimental import check_game


@all_setups
def test_every_option(game, options):
    seed = int.from_bytes(repr(options).encode()) % 1_000_003  # other deals for each setup
    check_game(game, episodes=1, seed=seed, **options)  # raises at a fault


@main_setups
def test_in_depth(game, options):
    report = check_game(game, episodes=12, **options)
    env = cardzoo.make(game, **options)
    env.reset(seed=0)
    view = env.episode.view(0)
    hiding = [pile for area in (view.middle, *view.seats) for pile in area.piles.values() if pile.hidden]
    if len(hiding) > 1:  # with one, the unseen cards can lie in only one way
        assert report.swaps > 100
        assert report.enumerated > 0
