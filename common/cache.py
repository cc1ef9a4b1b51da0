"""Things that are slow to build, kept in the user's cache folder under a hash of what they are made from."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from teeter.common.ctrl_c import waiting
from teeter.common.files import digest_of, replacing, write_file
from teeter.common.progress import console


def cache_folder() -> Path:
    return Path(os.environ.get("TEETER_CACHE") or platformdirs.user_cache_dir("teeter"))


def cached_build(
    files: Mapping[str, str], recipe: object, suffix: str, make: Callable[[Path, str], object]
) -> Path:
    """Call `make(folder, product name)` in a folder holding `files`, unless this recipe has built them.

    Each product has a seal beside it. One that does not match its seal is damaged, and is built again.
    """
    digest = hashlib.sha256(repr((recipe, sorted(files.items()))).encode()).hexdigest()
    product = cache_folder() / f"{digest[:24]}{suffix}"
    seal = product.with_name(f"{product.name}.seal")
    if product.is_file() and seal.is_file() and seal.read_bytes() == _seal_of(product):
        return product
    with tempfile.TemporaryDirectory() as folder, replacing(product) as scratch:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        make(Path(folder), f"built{suffix}")
        shutil.copy(Path(folder, f"built{suffix}"), scratch)
        write_file(seal, _seal_of(scratch))
    return product


def _seal_of(product: Path) -> bytes:
    """A program that has lost its permission to run is damaged too."""
    return f"{digest_of(product)} {product.stat().st_mode & stat.S_IXUSR}".encode()


@contextmanager
def taking_turns(folder: Path) -> Iterator[None]:
    """Wait until no other teeter is working in `folder`. The lock is in the cache, not in the folder."""
    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:24]
    cache_folder().mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(cache_folder() / f"{name}.lock")
    try:
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            console.print(f"Waiting for another teeter to finish with {folder}")
            with waiting():
                lock.acquire()
        yield
    finally:
        lock.release()
