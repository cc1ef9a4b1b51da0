"""A cross compiler, and the QEMU that runs what it builds.

Programs are freestanding C with a `main`; `runtime/system.h` declares `sys_read` and `sys_write`.
"""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from teeter.common.cache import cached_build
from teeter.common.errors import InputError

RUNTIME = Path(__file__).with_name("runtime")


@dataclass(frozen=True)
class Toolchain:
    tools: tuple[str, ...]
    packages: str  # Debian's, for the tools
    runtime: tuple[Path, ...]  # its start-up code and linker script
    compiler: tuple[str, ...]
    emulator: tuple[str, ...]
    # Given the folder, the sources, the flags and the product.
    make: Callable[[Path, list[str], Sequence[str], str], object]

    def build(self, files: Mapping[str, str], flags: Sequence[str] = ()) -> Path:
        """Build sources, given as relative name to text, into a cached ELF file. `flags` come last."""
        self._require(self.tools)
        runtime = (*self.runtime, RUNTIME / "support.c", RUNTIME / "system.h")
        sources = {f"runtime/{path.name}": path.read_text(encoding="utf-8") for path in runtime} | dict(files)
        units = [name for name in sources if name.endswith((".c", ".cpp", ".s"))]
        recipe = (self.compiler, tuple(flags))
        return cached_build(
            sources, recipe, ".elf", lambda folder, name: self.make(folder, units, flags, name)
        )

    def command(self, elf: Path) -> list[str]:
        """The command line that runs `elf`, with its descriptors 0 and 1 on standard input and output."""
        self._require(self.emulator[:1])
        return [*self.emulator, str(elf)]

    def _require(self, tools: Sequence[str]) -> None:
        if missing := [tool for tool in tools if not shutil.which(tool)]:
            remedy = f"on Debian or Ubuntu: apt install {self.packages}"
            raise InputError(f"emulating the chip needs {', '.join(missing)}; {remedy}")
