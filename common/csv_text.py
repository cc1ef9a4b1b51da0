"""The text and numbers of a CSV file, as people and spreadsheets save it."""

import math
from collections.abc import Iterable
from pathlib import Path

import charset_normalizer

from teeter.common.errors import InputError
from teeter.common.files import check_file

ENCODINGS = ["ascii", "utf_8", "utf_16", "latin_1"]  # the last reads the numbers under a title in any other
MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}


def read_text(path: Path, most_mb: int) -> str:
    check_file(path, most_mb)
    decoded = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=math.inf).best()
    if decoded is None:
        raise InputError(f"{path}: not a text file; save it as CSV")
    return str(decoded)


def is_number(cell: str) -> bool:
    try:
        _as_float(cell)
    except ValueError:
        return False
    return True


def _as_float(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-").replace("\xa0", ""))


class Numbers:
    """Takes decimal points or decimal commas, but not both in one file, where one must group thousands."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._first_line: dict[str, int] = {}

    def parse(self, cells: list[str], columns: Iterable[str], line: int) -> list[float]:
        """NaN stands for a missing value."""
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined:
                self._first_line.setdefault(mark, line)
        if len(self._first_line) > 1:
            raise InputError(
                f"{self._path}: numbers have a point on line {self._first_line['.']} and a comma on line "
                f"{self._first_line[',']}; use one decimal mark, and no thousands separators"
            )
        try:
            return list(map(float, cells))
        except ValueError:
            return [self._unusual(cell, column, line) for cell, column in zip(cells, columns, strict=False)]

    def _unusual(self, cell: str, column: str, line: int) -> float:
        if cell.strip().lower() in MISSING:
            return math.nan
        try:
            return _as_float(cell)
        except ValueError:
            raise InputError(
                f"{self._path}, line {line}: {column} is {cell!r:.40}, not a plain number"
            ) from None
