"""Things that are slow to build, kept in the user's cache folder under a hash of what they are made from."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import platformdirs

from teeter.common.files import replacing


def cache_folder() -> Path:
    return Path(os.environ.get("TEETER_CACHE") or platformdirs.user_cache_dir("teeter"))


def cached_build(
    files: Mapping[str, str], recipe: object, suffix: str, make: Callable[[Path, str], object]
) -> Path:
    """Call `make(folder, product name)` in a folder holding `files`, unless this recipe has built them."""
    digest = hashlib.sha256(repr((recipe, sorted(files.items()))).encode()).hexdigest()
    product = cache_folder() / f"{digest[:24]}{suffix}"
    if product.exists():
        return product
    with tempfile.TemporaryDirectory() as folder, replacing(product) as scratch:
        for name, text in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text, encoding="utf-8")
        make(Path(folder), f"built{suffix}")
        shutil.copy(Path(folder, f"built{suffix}"), scratch)
    return product
