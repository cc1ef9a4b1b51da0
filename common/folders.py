"""Guards for output folders, so that no command overwrites work that is not its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from teeter.common.errors import InputError


def refuse_occupied(folder: Path, resumable: bool = False) -> None:
    """Only an empty folder may be there."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        remedy = "add --resume to go on with it, or choose" if resumable else "choose"
        raise InputError(f"{folder} already exists; {remedy} another --out")
    refuse_a_file(folder)


def refuse_a_file(folder: Path) -> None:
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder")


def refuse_others_files(folder: Path, names: Iterable[str], writer: str) -> None:
    """For a folder that `writer` has not used before: none of the files that it writes may be there."""
    refuse_a_file(folder)
    for name in names:
        if (folder / name).exists():
            raise InputError(f"{folder / name} is not from {writer} and would be lost; choose another --out")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        with filelock.FileLock(folder / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another process") from None
