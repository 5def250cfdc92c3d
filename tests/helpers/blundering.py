from cardzoo.baselines.loading import as_agent
from cardzoo.envs.game import find_game
from cardzoo.evaluation.blunders import BlunderCounter
from cardzoo.evaluation.pairing import Pairing


def blunders(agent, opponent, game, options, deals, seed=0, **settings):
    """Those of `agent`, against any opponent."""
    game = find_game(game)
    options = game.parse_options(options)
    players = [as_agent(each, game, options, seed) for each in (opponent, agent)]
    counter = BlunderCounter(game, options, **settings)
    Pairing(players, game, options, seed, judge=counter.judge).play(deals)
    return counter.result(players[1], players[0], deals, seed)
