"""The deals that `packets_of` and `lay_out` describe must be the ones that are played."""

import numpy as np

from cardzoo.envs.core.cards import members
from cardzoo.envs.play.deals import Deals, packets_in
from cardzoo.envs.play.state_batch import StateBatch
from cardzoo.experimental.checked_state import CheckedState
from cardzoo.experimental.sampling import any_seed
from cardzoo.experimental.uniformity import is_too_far

_SAMPLES = 500


def check_deals(episodes: list[tuple[CheckedState, CheckedState]], rng: np.random.Generator) -> None:
    """`episodes` has the first and the last position of each."""
    first = episodes[0][0]
    deals = Deals(first.game, first.env.options)
    for start, _ in episodes:
        _check_packets(start, deals)
    for start, end in episodes:
        _check_round_trip(start, deals)
        if start.states["rng"] != end.states["rng"]:
            raise end.fault("deals", "step draws random numbers, so the packets are not all of its chance")
    _check_evenness(first, deals, rng)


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


def _check_evenness(first: CheckedState, deals: Deals, rng: np.random.Generator) -> None:
    """Each card must come to each packet in proportion to the packet's size."""
    games = StateBatch(deals.game, deals.options, _SAMPLES, any_seed(rng))
    games.deal(games.all)
    packets = np.array([packets_in(deals.game, games.states[row:]) for row in games.all])
    cards = members(deals.pack)
    for card in cards:
        for packet, hits in enumerate((packets >> card & 1).sum(axis=0).tolist()):
            chance = deals.sizes[packet] / len(cards)
            if is_too_far(hits, _SAMPLES, chance, len(cards) * len(deals.sizes)):
                raise first.fault(
                    "deals",
                    f"deal is biased: {first.engine.card_names[card]} comes to packet {packet} "
                    f"{hits} times in {_SAMPLES}, not about {_SAMPLES * chance:.0f}",
                )
