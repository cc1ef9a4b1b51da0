"""Read calibration observations from .npy, .npz or .csv."""

import csv
import math
import re
import zipfile
from pathlib import Path

import numpy as np

from teeter.codegen.limits import MAX_FILE_MB
from teeter.codegen.quantise.calibration import Observations
from teeter.common.csv_text import Numbers, read_text
from teeter.common.errors import InputError
from teeter.common.files import check_file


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


def _read_csv(path: Path) -> np.ndarray:
    """Lines before the first row of numbers are headings. A first column with no name is an index."""
    lines = ["" if line.startswith("# ") else line for line in read_text(path, MAX_FILE_MB).splitlines()]
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    delimiter = next((mark for mark in ";\t" if mark in re.sub(r",\s+", ",", last).strip()), ",")
    numbers, rows, heading = Numbers(path), list[list[float]](), list[str]()
    try:
        for line, cells in enumerate(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1):
            while cells and not cells[-1].strip():
                cells.pop()
            if not cells or (not rows and _is_heading(cells)):
                heading = cells or heading
                continue
            if rows and len(cells) != len(rows[0]):
                raise InputError(f"{path}, line {line}: {len(cells)} values, after rows of {len(rows[0])}")
            rows.append(numbers.parse(cells, (f"column {n + 1}" for n in range(len(cells))), line))
            if not math.isfinite(sum(rows[-1])):
                raise InputError(f"{path}, line {line}: a value is missing or not finite")
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}") from error
    if not rows:
        raise InputError(f"{path} has no rows of numbers with commas, semicolons or tabs between them")
    table = np.array(rows)
    indexed = len(heading) == table.shape[1] and not heading[0] and (np.diff(table[:, 0]) > 0).all()
    return table[:, 1:] if indexed else table


def _is_heading(cells: list[str]) -> bool:
    numbered = any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))
    return numbered or not all(re.fullmatch(r"\s*[-+−]?[.,]?\d[\d.,eE+-]*\s*", cell) for cell in cells)
