"""Reads that are refused past a size, and writes that either finish or leave the old files as they were."""

import hashlib
import itertools
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from teeter.common.errors import InputError

MB = 10**6
_SCRATCH = ".partial-"


def check_file(path: Path, most_mb: int) -> None:
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}")
    if path.stat().st_size > most_mb * MB:
        raise InputError(f"{path}: larger than the limit of {most_mb} MB")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{_SCRATCH}{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Files that belong together: none is replaced until all have been written."""
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def write_file(path: Path, content: str | bytes) -> None:
    write_files({path: content})


def digest_of(path: Path) -> str | None:
    """The file's SHA-256, or None if there is no such file."""
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def keep_a_copy(path: Path) -> Path:
    """Before someone's work is replaced: actor.h is copied to actor.h.kept-1, or the next free number."""
    copies = (path.with_name(f"{path.name}.kept-{number}") for number in itertools.count(1))
    copy = next(copy for copy in copies if not copy.exists())
    write_file(copy, path.read_bytes())
    return copy


def remove_scratch_files(folder: Path) -> None:
    """Those of a writer that was killed."""
    for scratch in folder.rglob(f"{_SCRATCH}*"):
        scratch.unlink()
