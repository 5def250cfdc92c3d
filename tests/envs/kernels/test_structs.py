"""mypy checks kernels against a Protocol, and they run on its dtype: the two must agree."""

from typing import Annotated, Protocol, get_type_hints

import numpy as np
import pytest
from setups import each_game

from cardzoo.envs.arrays import BaseState, Ints, Small, struct_dtype
from cardzoo.envs.game import find_game


@each_game
def test_the_dtype_matches_the_protocol(game):
    engine = find_game(game).load_engine()
    hints = get_type_hints(engine.state)
    assert set(engine.dtype.names) == set(hints) >= set(get_type_hints(BaseState))
    for name, hint in hints.items():
        field = engine.dtype[name]
        assert field.base.kind == {bool: "b", int: "i", Ints: "i", np.uint64: "u"}[hint], name
        assert bool(field.shape) == (hint is Ints), name


def test_a_protocols_fields_keep_their_widths_and_shapes():
    class Example(BaseState, Protocol):
        size: Small
        piles: Annotated[Ints, np.int16, 3]

    dtype = struct_dtype(Example)
    assert (dtype["size"], dtype["piles"]) == (np.int8, np.dtype((np.int16, (3,))))


def test_a_field_without_a_numpy_type_is_refused():
    class Example(BaseState, Protocol):
        size: int

    with pytest.raises(TypeError, match=r"Example\.size needs a NumPy type"):
        struct_dtype(Example)
