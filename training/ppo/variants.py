"""Several option sets in one batch of games. Each state holds its own options, so they step together."""

import numpy as np

from cardzoo.baselines.neural.encoding import option_features
from cardzoo.envs.compiled.structs import Features
from cardzoo.envs.play.state_batch import StateBatch
from cardzoo.training.config.schema import Config
from cardzoo.training.ppo.opponents import share_out


def share_among_variants(config: Config, games: StateBatch) -> tuple[Features, Features]:
    """Give each of the `games` its options, before they are dealt.

    Returns each game's option features [N, K], and the factor [N, 1] for its rewards.
    """
    option_sets, weights = zip(*config.option_shares(), strict=True)
    variants = np.arange(len(weights)).repeat(share_out(list(weights), len(games.all)))
    for variant, options in enumerate(option_sets):
        games.states[variants == variant] = games.game.load_engine().blank_states(options)

    reads_options = config.network.read_options
    units = [each.typical_swing() if reads_options else each.typical_payoff() for each in option_sets]
    features = np.stack([option_features(each) for each in option_sets])
    return features[variants], (1 / np.array(units)).astype(np.float32)[variants, np.newaxis]
