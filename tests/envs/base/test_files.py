import os
import pickle

import pytest

from cardzoo import CardzooError
from cardzoo.envs.base.files import decode_text, read_text

TEXT = "# Für Zoë\nhand: 10♥ A♠\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_every_unicode_encoding_gives_the_same_text(encoding, mark, newline):
    assert decode_text((mark + TEXT.replace("\n", newline)).encode(encoding), "it") == TEXT


def test_what_old_windows_programs_write():
    assert decode_text("# Für Zoë\r\n\x1a".encode("cp1252"), "it") == "# Für Zoë\n"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (TEXT.encode("utf-16")[:-1], "damaged at byte"),
        (TEXT.encode() * 3 + "seed: 1".encode("utf-16-le"), "mixes encodings: line 7"),
        (pickle.dumps({"game": "schnapsen"}), "not text"),
        (bytes(100), "not text"),
    ],
)
def test_what_is_not_text_is_refused_by_name(data, cause):
    with pytest.raises(CardzooError, match=f"^mine.yaml .*{cause}"):
        decode_text(data, "mine.yaml")


def test_only_a_regular_file_within_the_limit_is_read(tmp_path):
    (tmp_path / "ten").write_bytes(b"0123456789")
    os.mkfifo(tmp_path / "fifo")
    assert read_text(tmp_path / "ten", max_bytes=10) == "0123456789"
    causes = {"ten": "too large", "fifo": "a pipe", "": "a folder", "none": "no file", "x" * 999: "too long"}
    for name, cause in causes.items():
        with pytest.raises(CardzooError, match=cause) as error:
            read_text(tmp_path / name, max_bytes=9)
        assert str(tmp_path / name) in str(error.value)
