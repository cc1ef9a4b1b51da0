"""The boards that environments.ini lists."""

from configparser import ConfigParser
from pathlib import Path

_TABLE = ConfigParser(interpolation=None)
_TABLE.read(Path(__file__).with_name("environments.ini"), encoding="utf-8")

ENVIRONMENTS = tuple(name.removeprefix("env:") for name in _TABLE if name.startswith("env:"))
DEFAULT_ENVIRONMENT = ENVIRONMENTS[0]


def drives_motors(environment: str) -> bool:
    """Any image does, unless it is built with the rig, whose motors are models."""
    return "${sources.rig}" not in _TABLE[f"env:{environment}"].get("build_src_filter", "")
