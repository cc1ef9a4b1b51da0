"""Settings from files and arguments from callers, validated, with each mistake named on one line."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

import pydantic

from teeter.common.ctrl_c import orderly_ctrl_c
from teeter.common.errors import InputError

STRICT = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)


class Table(pydantic.BaseModel):
    """A TOML table that refuses unknown keys and numbers that are not finite."""

    model_config = pydantic.ConfigDict(**STRICT, frozen=True)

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
P = ParamSpec("P")
R = TypeVar("R")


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
        raise InputError(f"{source}: {_mistakes(error.errors())}") from None


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """For a public function: arguments that break its annotations raise InputError, and Ctrl-C is orderly."""
    config = pydantic.ConfigDict(**STRICT, arbitrary_types_allowed=True)
    validating = pydantic.validate_call(config=config)(function)

    @wraps(function)
    def call(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            with orderly_ctrl_c():
                return validating(*arguments, **options)
        except pydantic.ValidationError as error:
            # One for each argument: a union has an error for each of its members.
            places = [x.name for x in signature(function).parameters.values() if x.kind < x.KEYWORD_ONLY]
            mistakes = {_argument(mistake["loc"], places): mistake for mistake in error.errors()}
            raise InputError(_mistakes([x | {"loc": name} for name, x in mistakes.items()])) from None

    return call


def _argument(place: tuple[int | str, ...], positional: list[str]) -> tuple[str, ...]:
    names = (positional[min(x, len(positional) - 1)] if isinstance(x, int) else x for x in place[:1])
    return tuple(names)


def _mistakes(errors: Sequence[Any]) -> str:
    return "; ".join(map(_describe, errors[:5]))


def _describe(error: Any) -> str:
    place = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    message = error["msg"].removeprefix("Value error, ")
    if isinstance(error["input"], str | int | float):
        message += f" (got {error['input']!r:.40})"
    return f"{place.lstrip('.')}: {message}" if place else message
