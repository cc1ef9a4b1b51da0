"""What the cross toolchains share."""

import shutil
from collections.abc import Iterable
from importlib import resources

from teeter.common.errors import InputError


def require(tools: Iterable[str], packages: str) -> None:
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        raise InputError(
            f"emulating the chip needs {', '.join(missing)}; on Debian or Ubuntu: apt install {packages}"
        )


def runtime(*names: str) -> dict[str, str]:
    """The start-up and support sources that stand in for a C library, by relative name."""
    folder = resources.files(__package__) / "runtime"
    return {f"runtime/{name}": (folder / name).read_text(encoding="utf-8") for name in names}
