"""Sampled worlds and listed deals must be the possible ones, each equally likely.

The tests use Chernoff's bound, which holds at any sample size, summed over all the counts that they make.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from cardzoo.envs.arrays import Flags, Indices, first_struct
from cardzoo.envs.cards import members
from cardzoo.envs.check.leaks import Unseen, locate
from cardzoo.envs.check.state import CheckedState, cards_in, check_cards, contradiction, sight_difference
from cardzoo.envs.deals import Deals, packets_in
from cardzoo.envs.game import suit_actions, suit_features
from cardzoo.envs.states import StateBatch
from cardzoo.envs.validation import deal_streams
from cardzoo.envs.view import agent_name

FALSE_ALARM = 1e-9
"""The most that the chance can be that one test fails an even sampler."""
FEW = 120
"""Up to this many arrangements are counted one by one."""
_SAMPLES, _SAMPLES_OF_FEW = 2000, 8000
_SUSPECTS = 8
_DEALS_SAMPLED = 500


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
    _check_world(checked, world)
    return world


def _check_world(checked: CheckedState, world: CheckedState) -> None:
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
    if what := sight_difference(checked.game, checked.observe(checked.player), world.observe(world.player)):
        raise world.fault("sampling", f"a sampled world does not give back {what}")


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
    in_use = [suit for suit, names in enumerate(game.actions_by_suit) if deck.intersection(names)]
    in_use = in_use or list(order)  # a small pack lacks some suits
    order[in_use] = rng.permutation(in_use)
    observation, mask = checked.observe(checked.player)
    for values, (by_suit, _) in ((observation, suit_features(game.observation)), (mask, suit_actions(game))):
        values[by_suit] = values[by_suit[order]]
    world = checked.sampled(observation, any_seed(rng), f"numpy.array({observation.tolist()})")
    if world is None:
        outcome = "sample finds no world"
    elif what := sight_difference(game, (observation, mask), world.observe(world.player)):
        outcome = f"no world gives back {what}"
    else:
        return
    raise checked.fault(
        "symmetry",
        f"with the suits in the order {order.tolist()}, {outcome}. "
        "Does by_suit mark every group, and actions_by_suit list every action, that depends on suits",
    )


def is_too_far(hits: int, trials: int, chance: float, tests: int) -> bool:
    """Whether `hits` is too far from `trials * chance` for luck, if it is the worst of `tests` counts."""
    outcomes = ((hits, chance), (trials - hits, 1 - chance))
    surprise = sum(seen * math.log(seen / (trials * share)) for seen, share in outcomes if seen)
    return surprise > math.log(2 * tests / FALSE_ALARM)


def unseen_in(checked: CheckedState, world: CheckedState) -> Unseen:
    """The cards that the seat on turn at `checked` can't see, as they lie in a world sampled from it."""
    return Unseen(world, checked.piles(checked.player), shift=checked.player - world.player)


def check_evenness(checked: CheckedState, unseen: Unseen, rng: np.random.Generator) -> None:
    """If samples are even, then shuffling them ends a thing as often as it brings it about.

    The things are each card's lying in each place, and each whole arrangement where those are few.
    """
    few, is_possible = unseen.ways() <= FEW, cache(unseen.is_possible)
    samples = _draw(checked, unseen, _SAMPLES_OF_FEW if few else _SAMPLES, rng)
    shuffled = _shuffled(samples, unseen.allowed, rng)
    if checked.engine.is_possible is not None:
        undone = [not is_possible(tuple(row)) for row in shuffled.tolist()]
        shuffled[undone] = samples[undone]

    both = np.concatenate([samples, shuffled])
    things = [
        (f"{name} in {unseen.places[place]}", both[:, card] == place)
        for card, name in enumerate(unseen.names)
        for place in set(unseen.actual)
    ]
    for arrangement in set(map(tuple, both.tolist())) if few else ():
        if not is_possible(arrangement):
            words = unseen.in_words(arrangement)
            raise unseen.checked.fault("sampling", f"sample gives {words}, which is_possible refuses")
        things.append((unseen.in_words(arrangement), (both == arrangement).all(axis=1)))
    for words, holds in things:
        before, after = holds.reshape(2, -1)
        if is_too_far(int((before & ~after).sum()), int((before != after).sum()), 0.5, len(things)):
            raise unseen.checked.fault(
                "sampling",
                f"sample is biased: it puts {words} {before.sum():,} times in {len(samples):,}, "
                f"and shuffling the unseen cards makes that {after.sum():,}",
            )


def _shuffled(samples: Indices, allowed: Flags, rng: np.random.Generator) -> Any:
    """By random swaps that are `allowed`. Each way from one arrangement to another is as likely backwards."""
    shuffled, rows = samples.copy(), np.arange(len(samples))
    for _ in range(2 * len(allowed)):
        first, second = rng.integers(len(allowed), size=(2, len(rows)))
        here, there = shuffled[rows, first], shuffled[rows, second]
        swap = allowed[first, there] & allowed[second, here]
        shuffled[rows, first], shuffled[rows, second] = np.where(swap, (there, here), (here, there))
    return shuffled


def _draw(checked: CheckedState, unseen: Unseen, count: int, rng: np.random.Generator) -> Indices:
    """Arrangements [sample, unseen card], of those samples that are otherwise like `unseen.checked`."""
    like, seed, observation = unseen.checked, any_seed(rng), checked.observe(checked.player)[0]
    states, stream = checked.engine.blank_states(checked.options, count), deal_streams(seed, 1)
    seats = np.array([checked.drivers.sample_one(each, stream, observation) for each in states[:, None]])

    found, expected = locate(checked.engine, states), locate(checked.engine, like.states)[0]
    samples, others = found[:, unseen.cards], np.setdiff1d(np.arange(len(expected)), unseen.cards)
    alike = (seats == like.player) & (found[:, others] == expected[others]).all(axis=1)
    alike &= (np.sort(samples, axis=1) == sorted(unseen.actual)).all(axis=1)
    alike[alike] = unseen.allowed[np.arange(len(unseen.cards)), samples[alike]].all(axis=1)
    for row in np.flatnonzero(~alike)[:_SUSPECTS]:  # a fault that is rare shows here
        world = checked.copy(f"# one of {count:,} samples: try cardzoo.sample_env with many seeds")
        if seats[row] < 0:
            raise world.fault("sampling", "sample sometimes finds no world for the seat on turn")
        _check_world(checked, world.copy(states=states[row : row + 1]))
    kept: Indices = samples[alike]
    return kept


def check_deals(episodes: list[tuple[CheckedState, CheckedState]], rng: np.random.Generator) -> None:
    """`episodes` has the first and the last position of each."""
    first = episodes[0][0]
    deals = Deals(first.game, first.options)
    for start, _ in episodes:
        _check_packets(start, deals)
    for start, end in episodes:
        _check_round_trip(start, deals)
        if start.states["rng"] != end.states["rng"]:
            raise end.fault("deals", "step draws random numbers, so the packets are not all of its chance")
    _check_deal_is_even(first, deals, rng)


def _check_packets(start: CheckedState, deals: Deals) -> None:
    packets = packets_in(start.game, start.states)
    cards = sorted(card for packet in packets for card in members(packet))
    if cards != members(deals.pack) or tuple(packet.bit_count() for packet in packets) != deals.sizes:
        raise start.fault(
            "deals",
            f"packets_of gives the cards {[members(packet) for packet in packets]}. Every deal needs the "
            "same cards, each once and the undealt ones too, in packets of the same sizes",
        )


def _check_round_trip(start: CheckedState, deals: Deals) -> None:
    laid_out = deals.lay_out(np.array([packets_in(start.game, start.states)]))
    for field in start.engine.dtype.names or ():
        if field != "rng" and not np.array_equal(laid_out[field], start.states[field]):
            raise start.fault(
                "deals",
                f"lay_out with this deal's packets makes {field!r} {laid_out[field][0]}, "
                f"where deal made it {start.states[field][0]}",
            )


def _check_deal_is_even(first: CheckedState, deals: Deals, rng: np.random.Generator) -> None:
    """Each card must come to each packet in proportion to the packet's size."""
    games = StateBatch(deals.game, deals.options, _DEALS_SAMPLED, any_seed(rng))
    games.deal(games.all)
    packets = np.array([packets_in(deals.game, games.states[row:]) for row in games.all])
    cards = members(deals.pack)
    for card in cards:
        for packet, hits in enumerate((packets >> card & 1).sum(axis=0).tolist()):
            chance = deals.sizes[packet] / len(cards)
            if is_too_far(hits, _DEALS_SAMPLED, chance, len(cards) * len(deals.sizes)):
                raise first.fault(
                    "deals",
                    f"deal is biased: {first.engine.card_names[card]} comes to packet {packet} "
                    f"{hits} times in {_DEALS_SAMPLED}, not about {_DEALS_SAMPLED * chance:.0f}",
                )
