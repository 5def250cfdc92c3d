"""`sample` must give worlds that fit all that the seat on turn knows, and cope with any features."""

import numpy as np

from cardzoo.baselines.neural.encoding import suit_actions, suit_features
from cardzoo.envs.compiled.structs import first_struct
from cardzoo.envs.core.view import agent_name
from cardzoo.experimental.checked_state import CheckedState, groups_where
from cardzoo.experimental.invariants import cards_in, check_cards, contradiction


def any_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def checked_sample(checked: CheckedState, seed: int) -> CheckedState:
    """A world from what the seat on turn sees."""
    observation = checked.observe(checked.player)[0]
    world = checked.sampled(observation, seed)
    if world is None:
        raise checked.fault("sampling", "sample finds no world for the observation of the seat on turn")
    again = checked.sampled(observation, seed)
    if again is None or again.states.tobytes() != world.states.tobytes():
        raise world.fault("seeding", "one seed gives two samples. Take all chance from the state's generator")
    check_world(checked, world)
    return world


def check_world(checked: CheckedState, world: CheckedState) -> None:
    """`world` has been sampled from `checked`, and may number its seats from another one."""
    piles = world.piles(None, shift=checked.player - world.player)
    check_cards(world, piles, cards_in(checked.piles(None)), "sampling")
    if wrong := contradiction(checked.piles(checked.player), piles):
        raise world.fault(
            "sampling",
            f"a sampled world goes against {agent_name(checked.player)}'s view: {wrong}. Either sample "
            "ignores this, or the view shows what the observation does not",
        )
    if checked.engine.is_possible is not None and not checked.engine.is_possible(first_struct(world.states)):
        raise world.fault("sampling", "sample gives a world that is_possible refuses")
    (observation, mask), (given_back, new_mask) = checked.observe(checked.player), world.observe(world.player)
    if (flags := observation != given_back).any():
        groups = groups_where(checked.game.observation, flags)
        raise world.fault("sampling", f"a sampled world does not give back the observation's {groups}")
    if (flags := mask != new_mask).any():
        action = checked.game.action_names[flags.argmax()]
        raise world.fault("sampling", f"a sampled world does not give back the mask, at {action}")


def check_nonsense(checked: CheckedState, rng: np.random.Generator) -> None:
    """Users hand in observations, so `sample` must stay in bounds on features that no game gives."""
    observation = checked.observe(checked.player)[0]
    for changes in (1, 3, len(observation)):
        features = observation.copy()
        spots = rng.permutation(len(features))[:changes]
        features[spots] = rng.choice([0, 0, 1, 1, 0.5], len(spots))
        source = f"numpy.array({features.tolist()})"
        if (world := checked.sampled(features, any_seed(rng), source)) is not None:
            world.observe(world.player)


def check_symmetry(checked: CheckedState, rng: np.random.Generator) -> None:
    """With the suits relabelled as declared, the observation is that of a game with the relabelled mask."""
    game, order, deck = checked.game, np.arange(4), cards_in(checked.piles(None))
    in_use = [suit for suit, names in enumerate(game.actions_by_suit) if deck.intersection(names)] or list(
        order
    )
    order[in_use] = rng.permutation(in_use)  # a small pack lacks some suits
    observation, mask = checked.observe(checked.player)
    for values, (by_suit, _) in ((observation, suit_features(game.observation)), (mask, suit_actions(game))):
        values[by_suit] = values[by_suit[order]]
    world = checked.sampled(observation, any_seed(rng), f"numpy.array({observation.tolist()})")
    if world is None:
        outcome = "sample finds no world"
    elif (flags := world.observe(world.player)[0] != observation).any():
        outcome = f"no world gives back {groups_where(game.observation, flags)}"
    elif (flags := world.observe(world.player)[1] != mask).any():
        outcome = f"the mask does not follow, at {game.action_names[flags.argmax()]}"
    else:
        return
    raise checked.fault(
        "symmetry",
        f"with the suits in the order {order.tolist()}, {outcome}. "
        "Does by_suit mark every group, and actions_by_suit list every action, that depends on suits",
    )
