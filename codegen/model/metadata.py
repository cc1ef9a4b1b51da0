"""What a model's metadata says of its period and its inputs. No other file of codegen knows these keys."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

from teeter.common.errors import InputError

Metadata = Mapping[str, str]

_TEETER = "teeter.interface"
# By the key that holds it, as JSON.
_PERIODS: dict[str, Callable[[Any], Any]] = {
    _TEETER: lambda interface: interface["period_s"],
    "kinfer_metadata": lambda config: config.get("sim_dt", 0) * config.get("sim_decimation", 0) or None,
}
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def trained_period_s(metadata: Metadata) -> float | None:
    for key, read in _PERIODS.items():
        if key in metadata:
            try:
                period_s = read(json.loads(metadata[key]))
                if period_s is None or 0 < period_s < math.inf:
                    return period_s
            except _DAMAGE:
                pass
            raise InputError(f"the model's metadata {key!r} is damaged: it gives no control period")
    return None


def element_names(metadata: Metadata) -> list[str]:
    """One for each element of the input."""
    try:
        return [str(name) for name in json.loads(metadata.get(_TEETER, "{}")).get("observations", [])]
    except _DAMAGE as error:
        raise InputError(f"the model's teeter metadata is damaged: {error}") from None


def term_names(metadata: Metadata) -> list[str]:
    """mjlab names runs of the input, and does not give their sizes."""
    return [name for name in metadata.get("observation_names", "").split(",") if name]


def joint_names(metadata: Metadata) -> list[str]:
    return [name for name in metadata.get("joint_names", "").split(",") if name]
