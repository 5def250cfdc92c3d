"""Any config or checkpoint is read rightly, or refused by its name."""

import copy
from contextlib import suppress

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from robustness.fuzzing import junk, seeded
from tiny_runs import tiny_config

import cardzoo
from cardzoo import CardzooError
from cardzoo.training.config import Config
from cardzoo.training.config_files import load_config, shipped_configs
from cardzoo.training.distributed import join_ranks
from cardzoo.training.run import checked_trainer
from cardzoo.training.yaml_text import dump_yaml, parse_yaml

KEYS = [*Config.all_keys(), "options.rules", "options.cards", "opponents.past", "opponents.random", "ppo.x.y"]
SYNTAX = [*"\t\n\r :-#&*!|>%@`'\"[]{},?~\\\0\x85\xa0\u2028\ufeffé", "---", "&a ", "*a", "!!", "1e9", "<<: "]
SYNTAX += [
    "!!int ",
    "!!set ",
    "!!binary ",
    "%YAML 9.9\n",
    '"\\U99999999"',
    '"\\ud800"',
    "? ",
    ": ",
    "0x",
    "010",
]
edits = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 5), st.sampled_from(SYNTAX)), min_size=1, max_size=4
)
plain_data = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.sampled_from(SYNTAX),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("any") / "Zoë's file"


def assert_refused_by_name_or_stable(file):
    try:
        resolved = load_config(file).resolved()
    except CardzooError as error:
        assert str(file) in str(error)
    else:
        file.write_text(dump_yaml(resolved), "utf-8")
        assert load_config(file).resolved() == resolved


@seeded(150)
@given(edits, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_config_after_slips_of_the_hand(file, edits, encoding):
    text = shipped_configs()["schnapsen"].read_text("utf-8")
    for share, removed, typed in edits:
        place = int(share * len(text))
        text = text[:place] + typed + text[place + removed :]
    file.write_bytes(text.encode(encoding))
    assert_refused_by_name_or_stable(file)


@seeded(150)
@given(
    st.binary(max_size=30) | st.lists(st.sampled_from([*SYNTAX, "game", "a"])).map("".join).map(str.encode)
)
def test_any_bytes_as_a_config(file, content):
    file.write_bytes(content)
    assert_refused_by_name_or_stable(file)


@seeded(100)
@given(st.dictionaries(st.text(max_size=5), plain_data, max_size=3))
def test_what_is_dumped_is_parsed_the_same(data):
    assert parse_yaml(dump_yaml(data), "it") == data


@seeded(100)
@given(
    st.integers(1, 10**6).map(lambda thousands: 1000 * thousands),
    st.sampled_from(["{}", "{:_}", "'{}'", '"{:_}"', "{:.9e}", "{:.9E}", "{}.0", "+{}", "{:#x}", "!!int {}"]),
)
def test_a_number_in_any_spelling(number, spelling):
    assert (
        load_config({"game": "schnapsen"}, [f"total_steps={spelling.format(number)}"]).total_steps == number
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_value_of_any_key_trains_or_is_refused():
    base = tiny_config(network={"hidden": [4]}, ppo={"num_envs": 8, "batch_size": 64, "minibatch_size": 32})
    untouched, trained = copy.deepcopy(base), []

    @seeded(300)
    @given(st.sampled_from(KEYS), junk)
    def check(key, value):
        reads_back = None
        with suppress(CardzooError):
            config = load_config(base, {key: value})
            sizes = (config.ppo.epochs, config.ppo.num_envs, config.ppo.batch_size, *config.network.hidden)
            if max(sizes) < 100:
                with join_ranks("cpu", config.rank_timeout) as ranks:
                    trained.append(checked_trainer(config, ranks).advance())
                assert np.isfinite(list(trained[-1].values())).all()
                reads_back = config.resolved()
        if reads_back:  # out here, where a refusal of its own config is a failure
            assert load_config(parse_yaml(dump_yaml(reads_back), "it")).resolved() == reads_back
        assert base == untouched

    check()
    assert trained


@seeded(100)
@given(
    st.lists(
        st.tuples(st.integers(0, 900), st.sampled_from(b'\0\xff019-.e"[]{},:\\')), min_size=1, max_size=2
    )
)
def test_a_checkpoint_with_wrong_bytes_in_its_header(trained, file, changes):
    content = bytearray((trained.path / "policy.safetensors").read_bytes())
    for place, byte in changes:
        content[place] = byte
    file.write_bytes(content)
    try:
        policy = cardzoo.load_agent(file, seed=0)
    except CardzooError as error:
        assert str(file) in str(error)
    else:
        cardzoo.evaluate(policy, "random", deals=2)  # raises if it can't play
        torch.testing.assert_close(policy.tensors(), cardzoo.load_agent(trained).tensors(), rtol=0, atol=0)
