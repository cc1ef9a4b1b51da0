"""TOML files in and out."""

import re
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from teeter.common.errors import InputError
from teeter.common.files import check_file, write_file
from teeter.common.validation import Table

MOST_MB = 1


def read_toml(path: Path) -> dict[str, Any]:
    check_file(path, MOST_MB)
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # Quoted, so that a decimal comma or a pasted no-break space shows.
        lines = [
            text.split("\n")[int(number) - 1]
            for number in re.findall(r"at line (\d+), column \d+\)$", str(error))
        ]
        raise InputError(
            f"{path}: not valid TOML: {error}" + "".join(f": {line!r:.60}" for line in lines)
        ) from None


def merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` replace the top-level values of `base`, and the keys within its tables."""
    tables = {key for key in changes if isinstance(changes[key], dict) and isinstance(base.get(key), dict)}
    return base | changes | {key: base[key] | changes[key] for key in tables}


def to_toml(table: Table) -> str:
    return tomlkit.dumps(table.model_dump(mode="json", exclude_none=True))


def write_toml(path: Path, table: Table) -> None:
    write_file(path, to_toml(table))
