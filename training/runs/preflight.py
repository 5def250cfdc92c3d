"""What can be refused before a run allocates or writes anything."""

import os

import torch

from cardzoo.baselines.loading import UnknownAgentError, load_agent
from cardzoo.baselines.neural.encoding import Encoder
from cardzoo.baselines.neural.policy import checked_size, network_shapes
from cardzoo.envs.base.errors import CardzooError, whole_number
from cardzoo.envs.base.memory import require_memory
from cardzoo.envs.core.layout import MAX_MEMBERS
from cardzoo.envs.core.registry import find_game
from cardzoo.envs.play.history import history_shape
from cardzoo.envs.play.state_batch import bytes_for_games
from cardzoo.training.config.changes import differences
from cardzoo.training.config.schema import PAST, Config
from cardzoo.training.evaluation.duplicate import bytes_for_deals
from cardzoo.training.evaluation.head_to_head import MAX_DEALS
from cardzoo.training.ppo.ranks import Ranks
from cardzoo.training.ppo.trainer import Trainer

MAX_POOL_SIZE = 10_000
_COPIES_OF_WEIGHTS = 12
"""Weights, gradients and Adam's two moments, and what saving them takes."""
_GRU_VECTORS = 6
"""Roughly how many of its width a GRU holds for each event."""


def checked_trainer(config: Config, ranks: Ranks, *, resume: bool = False) -> Trainer:
    """To `resume`, `start_from` is left unread: it may have moved since the run began."""
    _require_one_config(config, ranks)
    whole_number("pool.size", config.pool.size, 1, MAX_POOL_SIZE)
    whole_number("eval.deals", config.eval.deals, 2, MAX_DEALS)
    whole_number("eval.final_deals", config.eval.final_deals, 2, MAX_DEALS)
    needs = memory_needs(config, ranks.device)
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if ranks.count > 1 else 1
    require_memory(local_ranks * sum(needs.values()), f"Lower {max(needs, key=needs.__getitem__)}: the run")
    try:
        trainer = Trainer(config, ranks)
    except UnknownAgentError as error:
        raise CardzooError(f"Bad config key 'opponents': {error}") from None
    if not resume:
        load_start_from(trainer)
    if config.network.factory is not None:
        checked_size({name: each.shape for name, each in trainer.network.state_dict().items()})
    for name in config.eval.opponents:
        try:
            with trainer.seeded(0):
                load_agent(name, config.game, seed=0, **config.options)
        except CardzooError as error:
            raise CardzooError(f"Bad config key 'eval.opponents': {error}") from error.__cause__
    return trainer


def load_start_from(trainer: Trainer) -> None:
    if trainer.config.start_from is not None:
        try:
            trainer.start_from(trainer.config.start_from)
        except UnknownAgentError as error:
            raise CardzooError(f"Bad config key 'start_from': {error}") from None


def memory_needs(config: Config, device: torch.device) -> dict[str, int]:
    """Roughly the bytes that one rank takes, by the key that they grow with."""
    game, ppo = find_game(config.game), config.ppo
    seats = game.parse_options(config.options).seats
    decision = 4 * Encoder(game, config.network).layout.size + len(game.action_names) + 80
    sequence = history_shape(game)[0] if config.network.history == "sequence" else 0
    decision += 3 * sequence + MAX_MEMBERS * config.network.predict_cards
    weights = activations = 0  # of a user's own network, nothing is known
    if config.network.factory is None:
        weights = 4 * checked_size(network_shapes(game, config.network))
        gru = _GRU_VECTORS * sequence * config.network.sequence_width
        activations = 4 * (sum(config.network.hidden) + gru) if device.type == "cpu" else 0
    pooled = min(config.pool.size, 1 + config.total_steps // config.pool.every)
    return {
        "ppo.num_envs": bytes_for_games(game, ppo.num_envs)
        + ppo.num_envs * (3 * seats * decision + activations),
        "ppo.batch_size": ppo.batch_size * decision,
        "ppo.minibatch_size": ppo.minibatch_size * (decision + 3 * activations),
        "network.hidden or network.sequence_width" if sequence else "network.hidden": (
            _COPIES_OF_WEIGHTS + 3 * bool(ppo.magnet)
        )
        * weights,
        "pool.size": 3 * weights * pooled if config.opponents.get(PAST) else 0,
        "eval.deals or eval.final_deals": bytes_for_deals(
            max(config.eval.deals, config.eval.final_deals), seats
        ),
    }


def _require_one_config(config: Config, ranks: Ranks) -> None:
    if ranks.count > 1:
        changes = differences(ranks.from_leader(config.resolved), config, free=("device", "threads"))
        if ranks.max(len(changes)):
            found = f" From rank 0 to rank {ranks.rank}, {'; '.join(changes)}." if changes else ""
            raise CardzooError(f"The ranks were not all given the same config.{found}")
