"""Read calibration observations from .npy, .npz or .csv."""

import csv
import zipfile
from pathlib import Path

import numpy as np

from teeter.codegen.load import check_file
from teeter.codegen.quantise.calibration import Observations
from teeter.common.errors import InputError


def read_observations(path: Path) -> Observations:
    check_file(path)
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
    """Comma-separated numbers. Lines before the first row of numbers are headings."""
    rows: list[list[float]] = []
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    try:
        for number, cells in enumerate(csv.reader(lines), 1):
            while cells and not cells[-1].strip():
                cells.pop()
            values = [_number(cell) for cell in cells]
            numbered = cells == [str(column) for column in range(len(cells))]  # as pandas heads its columns
            if not cells or (not rows and (numbered or all(value is None for value in values))):
                continue
            if None in values:
                cell = cells[values.index(None)]
                raise InputError(f"{path}, line {number}: {cell[:40]!r} is not a number; write 1.5,2.5")
            if rows and len(values) != len(rows[0]):
                raise InputError(f"{path}, line {number}: {len(values)} values, after rows of {len(rows[0])}")
            rows.append([value for value in values if value is not None])
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}") from error
    if not rows:
        raise InputError(f"{path} has no rows of numbers; save it as UTF-8, with commas between the values")
    return np.array(rows)


def _number(cell: str) -> float | None:
    try:
        return float(cell)
    except ValueError:
        return None
