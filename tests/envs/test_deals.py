import pytest

from cardzoo.envs.deals import Deals
from cardzoo.envs.game import find_game
from cardzoo.envs.states import StateBatch

SCHNAPSEN = find_game("schnapsen")


@pytest.mark.parametrize(("cards", "count"), [(8, 1120), (10, 100_800)])
def test_the_list_has_each_deal_once(cards, count):
    deals = Deals(SCHNAPSEN, SCHNAPSEN.parse_options({"cards": cards}))
    games = StateBatch(SCHNAPSEN, deals.options, 2000, 0)
    games.deal(games.all)
    listed = deals.lay_out(deals.all_packets())
    listed["rng"] = games.states["rng"] = 0
    known, dealt = ({*each.view(f"V{listed.itemsize}").tolist()} for each in (listed, games.states))
    assert deals.count == len(listed) == len(known) == count
    assert dealt <= known
