"""The one reader of CSV files: their text, cells and numbers, as people and spreadsheets save it."""

import csv
import math
from collections.abc import Iterable, Iterator
from pathlib import Path

import charset_normalizer

from teeter.common.errors import InputError
from teeter.common.files import check_file

ENCODINGS = ["ascii", "utf_8", "utf_16", "latin_1"]  # the last reads the numbers under a title in any other
MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-"}


def is_number(cell: str) -> bool:
    try:
        _as_float(cell)
    except ValueError:
        return False
    return True


def _as_float(cell: str) -> float:
    return float(cell.replace(",", ".").replace("−", "-").replace("\xa0", ""))


class CsvFile:
    def __init__(self, path: Path, most_mb: int) -> None:
        check_file(path, most_mb)
        decoded = charset_normalizer.from_path(path, cp_isolation=ENCODINGS, threshold=math.inf).best()
        if decoded is None:
            raise InputError(f"{path}: not a text file; save it as CSV")
        self.path, self.text = path, str(decoded)
        self._first_line: dict[str, int] = {}  # of each decimal mark

    def rows(self, lines: Iterable[str], delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
        """The number and the cells of each row in `lines`, which begin at line `first` of the file."""
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader:
                yield first + reader.line_num - 1, cells
        except csv.Error as error:
            line = first + reader.line_num - 1
            raise InputError(f"{self.path}, line {line}: not a CSV table: {error}") from None

    def numbers(self, cells: list[str], columns: Iterable[str], line: int) -> list[float]:
        """NaN stands for a missing value. Points and commas cannot mix, as one must then group thousands."""
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined:
                self._first_line.setdefault(mark, line)
        if len(self._first_line) > 1:
            raise InputError(
                f"{self.path}: numbers have a point on line {self._first_line['.']} and a comma on line "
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
            where = f"{self.path}, line {line}"
            raise InputError(f"{where}: {column} is {cell!r:.40}, not a plain number") from None
