import io
import os

import pytest
from PIL import Image

from cardzoo import CardzooError
from cardzoo.envs.files import decode_text, read_text


def test_a_picture_is_called_no_text_file():
    Image.radial_gradient("L").save(picture := io.BytesIO(), "PNG")
    with pytest.raises(CardzooError, match=r"^mine\.png is not a text file, or is damaged\.$"):
        decode_text(picture.getvalue(), "mine.png")


def test_only_a_regular_file_within_the_limit_is_read(tmp_path):
    (tmp_path / "ten").write_bytes(b"0123456789")
    os.mkfifo(tmp_path / "fifo")
    assert read_text(tmp_path / "ten", max_bytes=10) == "0123456789"
    causes = {"ten": "too large", "fifo": "a pipe", "": "a folder", "none": "no file", "x" * 999: "too long"}
    for name, cause in causes.items():
        with pytest.raises(CardzooError, match=cause) as error:
            read_text(tmp_path / name, max_bytes=9)
        assert str(tmp_path / name) in str(error.value)
