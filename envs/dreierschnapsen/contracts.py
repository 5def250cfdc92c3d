"""The table of contracts. Each constant in the plural is a bit set of them."""

from cardzoo.envs.compiled.bits import above
from cardzoo.envs.compiled.kernel import kernel
from cardzoo.envs.dreierschnapsen.spec import CONTRACTS

CONTRACT_COUNT = len(CONTRACTS)
VALUES = tuple(CONTRACTS.values())
(
    NORMAL,
    BETTLER,
    SCHNAPSER,
    GANG,
    ZEHNERGANG,
    KONTRASCHNAPSER,
    BAUERNSCHNAPSER,
    KONTRABAUERNSCHNAPSER,
) = range(CONTRACT_COUNT)

WITHOUT_TRUMPS = 1 << BETTLER | 1 << GANG | 1 << ZEHNERGANG
FOREHANDS = WITHOUT_TRUMPS | 1 << NORMAL | 1 << SCHNAPSER | 1 << BAUERNSCHNAPSER
OTHERS = WITHOUT_TRUMPS | 1 << KONTRASCHNAPSER | 1 << KONTRABAUERNSCHNAPSER
SCHNAPSERS = 1 << SCHNAPSER | 1 << KONTRASCHNAPSER
RACES_TO_66 = SCHNAPSERS | 1 << NORMAL
"""Only these have marriages."""
SCHNAPSER_TRICKS = 4


@kernel
def open_to(is_forehand: bool) -> int:
    return FOREHANDS if is_forehand else OTHERS


@kernel
def higher_than(contract: int) -> int:
    """Every contract is higher than NONE."""
    return above(contract) if contract >= 0 else -1
