"""Read calibration observations from .npy, .npz or .csv."""

import math
import re
import zipfile
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from teeter.codegen.limits import MAX_FILE_MB
from teeter.codegen.quantise.calibration import Observations
from teeter.codegen.quantise.headings import HeadedTable
from teeter.common.csv_text import CsvFile, is_number
from teeter.common.errors import InputError
from teeter.common.files import check_file


class _Line(NamedTuple):
    number: int
    cells: list[str]
    comment: bool


def read_observations(path: Path) -> Observations:
    check_file(path, MAX_FILE_MB)
    if path.suffix.lower() == ".csv":
        return _read_csv(path)
    if path.suffix.lower() not in (".npy", ".npz"):
        raise InputError(f"{path} must be a .npy, .npz or .csv file")
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return loaded
            return loaded[loaded.files[0]] if len(loaded.files) == 1 else dict(loaded)
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a NumPy file of plain numbers") from error


def _read_csv(path: Path) -> np.ndarray | HeadedTable:
    """Lines before the first row of numbers are headings. A first column with no name is an index."""
    file = CsvFile(path, MAX_FILE_MB)
    lines = _read_lines(file)
    widths = Counter(len(x.cells) for x in lines if not x.comment and any(map(is_number, x.cells)))
    width = max(widths, key=widths.__getitem__, default=0)
    headings = [x.cells for x in takewhile(lambda x: x.comment or _is_heading(x.cells, width), lines)]
    rows = [line for line in lines[len(headings) :] if not line.comment]
    if not rows or not width:
        raise InputError(f"{path} has no rows of numbers with commas, semicolons or tabs between them")
    for number, cells, _ in rows:
        if len(cells) != width:
            raise InputError(f"{path}, line {number}: {len(cells)} values, among rows of {width}")
    # Under a heading, a column of words such as a date is a fault only if the model needs it.
    numeric = [n for n in range(width) if not headings or any(is_number(row.cells[n]) for row in rows)]
    names = [f"column {n + 1}" for n in numeric]
    table = np.full((len(rows), width), np.nan)
    for values, (number, cells, _) in zip(table, rows, strict=True):
        values[numeric] = parsed = file.numbers([cells[n] for n in numeric], names, number)
        if not all(map(math.isfinite, parsed)):
            raise InputError(f"{path}, line {number}: a value is missing or not finite")
    first = int(any(len(x) == width and not x[0] for x in headings) and (np.diff(table[:, 0]) > 0).all())
    return HeadedTable(path, [cells[first:] for cells in headings], table[:, first:]) if headings else table


def _read_lines(file: CsvFile) -> list[_Line]:
    """Those that are not empty. NumPy writes its headings as a comment."""
    texts = file.text.splitlines()
    last = next((x for x in reversed(texts) if re.search(r"\d", x) and not x.startswith("# ")), "")
    delimiter = next((mark for mark in ";\t" if mark in re.sub(r",\s+", ",", last).strip()), ",")
    lines = []
    for number, text in enumerate(texts, 1):
        _, cells = next(file.rows([text.removeprefix("# ")], delimiter, number))
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            lines.append(_Line(number, cells, text.startswith("# ")))
    return lines


def _is_heading(cells: list[str], width: int) -> bool:
    """A line that has numbers as a row would is a row, however damaged, unless they count the columns."""
    counted = cells if cells[0] else cells[1:]
    if len(counted) > 1 and any(counted == [str(first + n) for n in range(len(counted))] for first in (0, 1)):
        return True
    numbers = sum(map(is_number, cells))
    if len(cells) != width:
        return numbers <= len(cells) / 2
    # A spreadsheet's errors begin with #.
    return not numbers and not all(cell[:1] in "#+-.0123456789" for cell in cells)
