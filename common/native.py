"""Compile C for this computer, with the system's compiler or else the one that pip installed."""

import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from teeter.common.cache import cached_build
from teeter.common.ctrl_c import waiting
from teeter.common.errors import TeeterError

# No implicit fusing, so that results match the board's bits; the native CPU makes fmaf one instruction.
_NATIVE_CPU = "-mcpu=native" if platform.machine().lower() in ("arm64", "aarch64") else "-march=native"
HOST_FLAGS = ("-std=c99", "-O2", "-ffp-contract=off", _NATIVE_CPU)

# Building Windows' libc would take minutes, so a DLL brings its own entry point and takes only memcpy and
# the like from the compiler's runtime.
_WINDOWS_LINKING = ("-nostdlib", "-rtlib=compiler-rt", "-Wl,--export-all-symbols")
_WINDOWS_ENTRY = {
    "dll_entry.c": "int DllMainCRTStartup(void *dll, unsigned why, void *unused) { return 1; }\n"
}


@cache
def host_compiler() -> tuple[str, ...]:
    """`$CC`, else Linux's own compiler, else zig. macOS's `cc` may be a stub that opens an installer."""
    if chosen := os.environ.get("CC"):
        return _command(chosen)
    if sys.platform == "linux" and (system := shutil.which("cc")):
        return (system,)
    return (sys.executable, "-m", "ziglang", "cc")


def _command(text: str) -> tuple[str, ...]:
    """A program and its arguments, as in "ccache gcc". The program's path may have spaces, quoted or not."""
    words = text.split(" ")
    for count in range(len(words), 0, -1):
        if shutil.which(program := " ".join(words[:count])):
            return (program, *_split(" ".join(words[count:])))
    return _split(text)


def _split(text: str) -> tuple[str, ...]:
    # POSIX's rules would drop the backslashes of Windows' paths, and the others keep the quotes.
    return tuple(word.strip('"') for word in shlex.split(text, posix=os.name == "posix"))


def build_library(files: Mapping[str, str]) -> Path:
    """Build freestanding sources, given as relative name to text, into a cached shared library."""
    flags = ["-shared", "-ffreestanding"]
    if sys.platform == "win32":
        return _build({**files, **_WINDOWS_ENTRY}, [*_WINDOWS_LINKING, *flags], ".dll")
    return _build(files, ["-fPIC", *flags], ".so")


def build_program(files: Mapping[str, str], flags: Sequence[str] = ()) -> Path:
    """Build sources, given as relative name to text, into a cached executable."""
    return _build(files, flags, ".exe" if sys.platform == "win32" else "")


def run_tool(command: Sequence[str], folder: Path | None = None, text: str = "") -> str:
    """Run one stage of a compiler on `text` and return its output, or raise its first error."""
    with waiting():
        run = subprocess.run(
            command, cwd=folder, input=text, capture_output=True, encoding="utf-8", errors="replace"
        )
    if run.returncode:
        lines = run.stderr.splitlines() or ["no message"]
        cause = next((line for line in lines if "error" in line or "undefined" in line), lines[-1])
        raise TeeterError(f"the C compiler failed: {cause}")
    return run.stdout


def _build(files: Mapping[str, str], flags: Sequence[str], suffix: str) -> Path:
    command = [*host_compiler(), *HOST_FLAGS, "-I.", *(name for name in files if name.endswith(".c")), *flags]
    # The host's name is in the key because a shared home folder may serve several kinds of CPU.
    recipe = (platform.node(), command)
    return cached_build(files, recipe, suffix, lambda folder, name: run_tool([*command, "-o", name], folder))
