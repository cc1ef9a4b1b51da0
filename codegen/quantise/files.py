"""Read calibration observations from .npy, .npz or .csv."""

import csv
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
    """Lines before the first row of numbers are headings."""
    lines = read_text(path, MAX_FILE_MB).splitlines()
    last = next((line for line in reversed(lines) if re.search(r"\d", line)), "")
    delimiter = next((mark for mark in ";\t" if mark in last), ",")
    numbers, rows = Numbers(path), list[list[float]]()
    try:
        for line, cells in enumerate(csv.reader(lines, delimiter=delimiter), 1):
            while cells and not cells[-1].strip():
                cells.pop()
            if not cells or (not rows and _is_heading(cells)):
                continue
            if rows and len(cells) != len(rows[0]):
                raise InputError(f"{path}, line {line}: {len(cells)} values, after rows of {len(rows[0])}")
            rows.append(numbers.parse(cells, (f"column {n + 1}" for n in range(len(cells))), line))
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}") from error
    if not rows:
        raise InputError(f"{path} has no rows of numbers with commas, semicolons or tabs between them")
    return np.array(rows)


def _is_heading(cells: list[str]) -> bool:
    numbered = cells == [str(column) for column in range(len(cells))]  # as pandas heads its columns
    return numbered or not any(re.fullmatch(r"\s*[-+−]?[.,]?\d[\d.,eE+-]*\s*", cell) for cell in cells)
