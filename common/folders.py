"""Guards for what commands write, so that none overwrites work that is not its own."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import filelock

from teeter.common.errors import InputError
from teeter.common.files import digest_of, write_file, write_files
from teeter.common.json_text import to_json
from teeter.common.outdated import REPORT_SUFFIXES, mark_outdated


@dataclass(frozen=True)
class OutputFolder:
    """A folder in which a command replaces its own earlier files, and nobody else's.

    An earlier run is known by the file `record`. With a `signature`, all of `names` may be replaced if the
    record holds that text. Without one, the record is JSON that lists digests, and edited files are kept.
    """

    path: Path
    names: tuple[str, ...]
    record: str
    refusal: str  # what is said of a file that may not be replaced
    signature: bytes | None = None

    def claim(self) -> Self:
        """Before any work. An earlier result is marked out of date, even if this run is then refused."""
        refuse_a_file(self.path)
        present = [name for name in self.names if (self.path / name).exists()]
        record, digests = self.path / self.record, self.digests()
        ours: list[str] = []
        reports = [self.path / name for name in present if name.endswith(REPORT_SUFFIXES)]
        if self.signature and record.is_file() and self.signature in record.read_bytes():
            ours = present
            mark_outdated(*reports)
        elif digests:
            ours = [name for name in present if digest_of(self.path / name) == digests.get(name, "")]
            mark_outdated(*reports, *(self.path / name for name in ours))
            marked = {name: digest_of(self.path / name) for name in ours}
            write_file(record, _with_digests(record.read_bytes(), digests | marked))
            ours.append(self.record)
        for name in present:
            if name not in ours:
                raise InputError(f"{self.path / name} {self.refusal}; choose another --out")
        return self

    def write(self, files: Mapping[str, str | bytes], kept: Iterable[str] = ()) -> None:
        """All or none. `kept` names the files of an earlier run that stay part of the result."""
        contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
        if not self.signature:
            record = contents.pop(self.record)
            digests = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
            digests |= {name: self.digests()[name] for name in kept}
            contents[self.record] = _with_digests(record, digests)
        write_files({self.path / name: content for name, content in contents.items()})

    def digests(self) -> dict[str, str]:
        """Of the files as the command left them, if its record lists them."""
        if not self.signature:
            with suppress(OSError, ValueError, KeyError, TypeError):
                return dict(json.loads((self.path / self.record).read_bytes())["files"])
        return {}


def _with_digests(record: bytes, digests: Mapping[str, str | None]) -> bytes:
    return to_json(json.loads(record) | {"files": digests}).encode()


def refuse_occupied(folder: Path, resumable: bool = False) -> None:
    """Only an empty folder may be there."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        remedy = "add --resume to go on with it, or choose" if resumable else "choose"
        raise InputError(f"{folder} already exists; {remedy} another --out")
    refuse_a_file(folder)


def refuse_to_replace_recording(path: Path) -> None:
    refuse_a_file(path.parent)
    if path.exists():
        raise InputError(f"{path}: already exists, and a recording is never overwritten")


def refuse_a_file(folder: Path) -> None:
    for path in (folder, *folder.parents):
        if path.exists() and not path.is_dir():
            raise InputError(f"{path} is not a folder")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    try:
        with filelock.FileLock(folder / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another process") from None
