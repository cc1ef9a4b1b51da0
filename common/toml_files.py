"""TOML files in and out, validated, with each mistake named on one line."""

import difflib
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import tomli_w

from teeter.common.errors import InputError
from teeter.common.files import write_file

MAX_BYTES = 1_000_000


class Table(pydantic.BaseModel):
    """A TOML table that refuses unknown keys and numbers that are not finite."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            refuse_unknown(data, cls.model_fields, "key")
            for key, value in data.items():
                if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                    raise ValueError(f"{key} cannot be true or false")
        return data


T = TypeVar("T", bound=Table)


def refuse_unknown(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"known: {', '.join(known)}"
            raise ValueError(f"unknown {kind} {name!r}; {hint}")


def validate(table: type[T], data: Any, source: object) -> T:
    try:
        return table.model_validate(data)
    except pydantic.ValidationError as error:
        raise InputError(f"{source}: {'; '.join(map(_describe, error.errors()[:5]))}") from None


def _describe(error: Any) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ")
    if isinstance(error["input"], str | int | float):
        message += f" (got {error['input']!r:.40})"
    return f"{place.lstrip('.')}: {message}" if place else message


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes")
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


def write_toml(path: Path, table: Table) -> None:
    write_file(path, tomli_w.dumps(table.model_dump(mode="json", exclude_none=True)))
