"""Every built-in game, with every option, passes the check that users' games get."""

from setups import GAMES, all_setups, main_setups

import cardzoo
from cardzoo.envs.game import all_games
from cardzoo.experimental import check_game


def test_every_built_in_game_has_setups():
    built_in = [game.name for game in all_games() if game.options.__module__.startswith("cardzoo.")]
    assert sorted(built_in) == sorted(GAMES)


@all_setups
def test_every_option(game, options):
    seed = int.from_bytes(repr(options).encode()) % 1_000_003  # other deals for each setup
    assert check_game(game, episodes=1, seed=seed, **options).sampled > 0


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
