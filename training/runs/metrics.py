"""A run's metrics: a line of JSON for each update."""

import json
import logging
from pathlib import Path
from typing import Any

from cardzoo.envs.base.files import regular_file_size
from cardzoo.training.runs.atomic_writes import append_atomically, write_atomically

MAX_METRICS_BYTES = 2**32
Row = dict[str, float]


def append_row(path: Path, row: Row) -> None:
    append_atomically(path, _line(row))


def read_rows(path: Path) -> list[Row]:
    """The whole rows, one for each update and in order. Torn and damaged lines are left out."""
    if not path.exists():
        return []
    regular_file_size(path, max_bytes=MAX_METRICS_BYTES)
    data = path.read_bytes()
    text = data.decode(json.detect_encoding(data), "replace")  # damaged bytes cost only their own line
    by_update = {row["update"]: row for line in text.split("\n") if (row := _row_in(line))}
    return [by_update[update] for update in sorted(by_update)]


def keep_rows(path: Path, updates: int) -> None:
    """Drop the rows from after the last checkpoint, which the resumed run writes again."""
    rows = [row for row in read_rows(path) if 1 <= row["update"] <= updates]
    if len(rows) < updates:
        logging.getLogger("cardzoo").warning(
            "%s has lost %d of its %d rows. The run goes on without them.", path, updates - len(rows), updates
        )
    write_atomically(path, b"".join(map(_line, rows)))


def _line(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _row_in(line: str) -> Row | None:
    try:
        row: Any = json.loads(line)
    except (ValueError, RecursionError):
        return None
    if not isinstance(row, dict) or not {"step", "update"} <= row.keys():
        return None
    return row if all(isinstance(each, int | float) and abs(each) < 1e300 for each in row.values()) else None
