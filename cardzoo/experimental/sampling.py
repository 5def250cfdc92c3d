"""`sample` must give worlds that fit all that the seat on turn knows, and cope with any features."""

import numpy as np

from cardzoo.baselines.encoding import suit_actions, suit_features
from cardzoo.envs.compiled.records import first_record
from cardzoo.envs.view import agent_name
from cardzoo.experimental.invariants import cards_in, check_cards, contradiction
from cardzoo.experimental.table import Table, groups_where


def any_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def checked_sample(table: Table, seed: int) -> Table:
    """A world from what the seat on turn sees."""
    observation = table.observe(table.player)[0]
    world = table.sampled(observation, seed)
    if world is None:
        raise table.fault("sampling", "sample finds no world for the observation of the seat on turn")
    again = table.sampled(observation, seed)
    if again is None or again.states.tobytes() != world.states.tobytes():
        raise world.fault("seeding", "one seed gives two samples. Take all chance from the state's generator")
    check_world(table, world)
    return world


def check_world(table: Table, world: Table) -> None:
    """`world` has been sampled from `table`, and may number its seats from another one."""
    piles = world.piles(None, shift=table.player - world.player)
    check_cards(world, piles, cards_in(table.piles(None)), "sampling")
    if wrong := contradiction(table.piles(table.player), piles):
        raise world.fault(
            "sampling",
            f"a sampled world goes against {agent_name(table.player)}'s view: {wrong}. Either sample "
            "ignores this, or the view shows what the observation does not",
        )
    if table.engine.is_possible is not None and not table.engine.is_possible(first_record(world.states)):
        raise world.fault("sampling", "sample gives a world that is_possible refuses")
    (observation, mask), (given_back, new_mask) = table.observe(table.player), world.observe(world.player)
    if (flags := observation != given_back).any():
        groups = groups_where(table.game.observation, flags)
        raise world.fault("sampling", f"a sampled world does not give back the observation's {groups}")
    if (flags := mask != new_mask).any():
        action = table.game.action_names[flags.argmax()]
        raise world.fault("sampling", f"a sampled world does not give back the mask, at {action}")


def check_nonsense(table: Table, rng: np.random.Generator) -> None:
    """Users hand in observations, so `sample` must stay in bounds on features that no game gives."""
    observation = table.observe(table.player)[0]
    for changes in (1, 3, len(observation)):
        features = observation.copy()
        spots = rng.permutation(len(features))[:changes]
        features[spots] = rng.choice([0, 0, 1, 1, 0.5], len(spots))
        source = f"numpy.array({features.tolist()})"
        if (world := table.sampled(features, any_seed(rng), source)) is not None:
            world.observe(world.player)


def check_symmetry(table: Table, rng: np.random.Generator) -> None:
    """With the suits relabelled as declared, the observation is that of a game with the relabelled mask."""
    game, order = table.game, rng.permutation(4)
    observation, mask = table.observe(table.player)
    for values, (by_suit, _) in ((observation, suit_features(game.observation)), (mask, suit_actions(game))):
        values[by_suit] = values[by_suit[order]]
    world = table.sampled(observation, any_seed(rng), f"numpy.array({observation.tolist()})")
    if world is None:
        outcome = "sample finds no world"
    elif (flags := world.observe(world.player)[0] != observation).any():
        outcome = f"no world gives back {groups_where(game.observation, flags)}"
    elif (flags := world.observe(world.player)[1] != mask).any():
        outcome = f"the mask does not follow, at {game.action_names[flags.argmax()]}"
    else:
        return
    raise table.fault(
        "symmetry",
        f"with the suits in the order {order.tolist()}, {outcome}. "
        "Does by_suit mark every group, and actions_by_suit list every action, that depends on suits",
    )
