import importlib

import pytest
from numba.core import imputils
from numba.core.registry import cpu_target
from numba.core.typing import templates

from cardzoo.envs.kernels.bits import lowest
from cardzoo.envs.kernels.fingerprint import fingerprint

PRELUDE = """
import operator, numba, numpy as np
from numba import types
from numba.extending import *

def stub(x): ...
def caller(x): return {call}
"""
EXTENSIONS = {
    "overload": ("stub(x)", "overload(stub)(lambda x: lambda x: EDIT)"),
    "under another name": ("alias(x)", "alias = stub; overload(stub)(lambda x: lambda x: EDIT)"),
    "within an overload": (
        "stub(x)",
        "def inner(): ...\n"
        "overload(inner)(lambda: lambda: EDIT); overload(stub)(lambda x: lambda x: inner())",
    ),
    "of NumPy": ("np.pad(x)", "overload(np.pad)(lambda x: lambda x: EDIT)"),
    "of an operator": ("x @ x", "overload(operator.matmul)(lambda a, b: lambda a, b: EDIT)"),
    "method": ("x.own()", "overload_method(types.Array, 'own')(lambda x: lambda x: EDIT)"),
    "attribute": ("x.own", "overload_attribute(types.Array, 'own')(lambda x: lambda x: EDIT)"),
    "lowering": ("stub(x)", "lower_builtin(stub, types.int64)(lambda *_: EDIT)"),
    "jitable's options": ("stub(x)", "register_jitable(fastmath=EDIT == 1)(stub)"),
    "vectorize": ("each(x)", "each = numba.vectorize(lambda x: EDIT)"),
    "jitclass": (
        "Own().get()",
        "from numba.experimental import jitclass\n"
        "@jitclass\nclass Own:\n def __init__(self): pass\n def get(self): return EDIT",
    ),
}


@pytest.fixture(autouse=True, scope="module")
def numba_is_fully_loaded():
    """Or what it registers for itself would be undone with what the tests do."""
    importlib.import_module("numba.experimental.jitclass")
    cpu_target.target_context.refresh()
    cpu_target.typing_context.refresh()


def fingerprints(call, extension, edit):
    """Of a user's function and of one of ours, while Numba has the extension."""
    typing, lowering = templates.builtin_registry, imputils.builtin_registry
    with pytest.MonkeyPatch.context() as patch:
        for registry, names in ((typing, ("functions", "attributes", "globals")), (lowering, ("functions",))):
            for name in names:
                patch.setattr(registry, name, list(getattr(registry, name)))
        module = {"__name__": "mine"}
        exec(PRELUDE.format(call=call) + extension.replace("EDIT", edit), module)
        return fingerprint(module["caller"]), fingerprint(lowest.py_func)


@pytest.mark.parametrize("kind", EXTENSIONS)
def test_code_that_may_use_an_extension_of_numba_has_none(kind):
    assert fingerprints(*EXTENSIONS[kind], "1") == (None, fingerprint(lowest.py_func))


@pytest.mark.parametrize(
    "helper",
    [
        "numba.njit(lambda x: EDIT)",
        "numba.njit('intEDIT(int64)')(lambda x: x)",
        "numba.njit(locals={'x': types.intEDIT})(lambda x: x)",
        "numba.njit(fastmath=EDIT == 8)(lambda x: x)",
    ],
)
def test_it_follows_each_part_of_a_helper(helper):
    first, again, edited = (fingerprints("own(x)", f"own = {helper}", edit)[0] for edit in ("8", "8", "16"))
    assert first == again != edited
