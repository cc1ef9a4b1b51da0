"""A robot log, read from CSV as people and spreadsheets save it."""

import difflib
import io
import math
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from teeter.common.csv_text import CsvFile
from teeter.common.errors import InputError

COLUMNS = (
    "time_s",
    *(f"{sensor}_{axis}" for sensor in ("accel", "gyro") for axis in "xyz"),
    *(f"{signal}_{side}" for signal in ("encoder", "duty") for side in ("left", "right")),
)
MOST_MB = 100
MAX_ROWS = 400_000
TITLE_LINES = 100  # how far down the header may be
DELIMITERS = ",;\t| "


@dataclass(frozen=True)
class Log:
    """A row per reading, in the order of COLUMNS, with its line in the file. `notes` name lines left out."""

    path: Path
    rows: np.ndarray
    lines: np.ndarray
    notes: list[str]

    @property
    def time(self) -> np.ndarray:
        return self.rows[:, 0]

    @property
    def accel(self) -> np.ndarray:
        return self.rows[:, 1:4]

    @property
    def gyro(self) -> np.ndarray:
        return self.rows[:, 4:7]

    @property
    def counts(self) -> np.ndarray:
        return self.rows[:, 7:9]

    @property
    def duty(self) -> np.ndarray:
        return self.rows[:, 9:11]


def read_log(path: Path) -> Log:
    file = CsvFile(path, MOST_MB)
    lines = io.StringIO(file.text, newline=None)
    header_line, delimiter, names = _find_header(file, lines)
    return _read_rows(file, file.rows(lines, delimiter, header_line + 1), names)


def some(items: Iterable[object], most: int = 5) -> str:
    """The first few, for a message."""
    shown = [str(item) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\s_-]+", "_", cell.lstrip("#\ufeff").strip().lower()) for cell in cells]


def _find_header(file: CsvFile, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that has every column. Failing that, the one with most says which are missing."""
    path, best = file.path, list[str]()
    for number, line in enumerate(islice(lines, TITLE_LINES), 1):
        for delimiter in DELIMITERS:
            _, cells = next(file.rows([line], delimiter, number))
            names = _names(cells)
            if set(COLUMNS) <= set(names):
                if twice := [column for column in COLUMNS if names.count(column) > 1]:
                    raise InputError(f"{path}, line {number}: more than one column is named {some(twice)}")
                return number, delimiter, names
            best = max(best, names, key=lambda found: len(set(found) & set(COLUMNS)))
    if not best:
        raise InputError(f"{path}: no header; a log has the columns {', '.join(COLUMNS)}")
    missing = [column for column in COLUMNS if column not in best]
    close = difflib.get_close_matches(missing[0], set(best) - set(COLUMNS), n=1)
    hint = f"; if {close[0]!r} is {missing[0]}, in SI units, rename it" if close else ""
    raise InputError(f"{path}: no column named {', '.join(missing)}{hint}")


def _read_rows(file: CsvFile, rows: Iterable[tuple[int, list[str]]], names: list[str]) -> Log:
    path, places = file.path, [names.index(column) for column in COLUMNS]
    values, lines, incomplete = array("d"), array("q"), []
    refusal, line, width = None, 0, 0
    for line, row in rows:
        if not "".join(row).strip() or row[0].startswith("#"):
            continue
        if refusal:  # raised only now, as a last line may have been cut off anywhere
            raise refusal
        if "".join(row[len(names) :]).strip():
            raise InputError(
                f"{path}, line {line}: {len(row)} values under {len(names)} column names; if the numbers "
                "have decimal commas, separate them with semicolons"
            )
        try:
            reading = file.numbers([row[place] for place in places if place < len(row)], COLUMNS, line)
        except InputError as error:
            if _names(row) == names:  # logs that were joined repeat their header
                continue
            refusal, reading = error, []
        # A shorter row has lost a cell, so the rest may have moved.
        width = width or min(len(row), len(names))
        if len(row) >= width and len(reading) == len(COLUMNS) and math.isfinite(sum(reading)):
            values.extend(reading)
            lines.append(line)
        else:
            incomplete.append(line)
        if len(lines) > MAX_ROWS:
            raise InputError(f"{path}: more than the limit of {MAX_ROWS:,} rows; a minute of log is enough")
    if incomplete and not lines:
        absent = [name for name, value in zip(COLUMNS, reading, strict=False) if not math.isfinite(value)]
        raise InputError(f"{path}: no row is whole; line {incomplete[-1]} lacks {some(absent) or 'a value'}")
    table = np.frombuffer(values).reshape(-1, len(COLUMNS))
    ends_cleanly = file.text.endswith(("\n", "\r"))
    if not ends_cleanly and len(lines) > 1 and lines[-1] == line and table[-1, 0] <= table[-2, 0]:
        table = table[:-1]  # cut off in the middle of its time
        incomplete.append(lines.pop())
    notes = [f"Left out for a missing value or being cut off: line {some(incomplete)}."] if incomplete else []
    return Log(path, table, np.array(lines), notes)
