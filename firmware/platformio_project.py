"""A self-contained PlatformIO project for a program, and running PlatformIO on it."""

import math
import subprocess
import sys
from pathlib import Path

from teeter.common.errors import InputError, TeeterError
from teeter.common.files import write_file
from teeter.firmware.binding import read_sources
from teeter.firmware.images import generated_headers
from teeter.firmware.program import Program

_MARK = "; Written by teeter, which replaces src/ and include/ each time. Project format 1.\n"
_SOURCES = ("built_program.c", "core/**/*.[ch]", "rig/*", "native/*", "esp32/**/*.[ch]", "esp32/*.cpp")


def write_project(program: Program, folder: Path) -> None:
    """Files that have not changed are left alone, so that PlatformIO rebuilds only what it must."""
    period_ms = program.settings["period_s"] * 1e3
    if not math.isclose(period_ms, round(period_ms)):
        raise InputError(f"the ESP32 images need a period of whole milliseconds, not {period_ms:g}")
    config = folder / "platformio.ini"
    ours = config.is_file() and config.read_bytes().startswith(_MARK.encode())
    if not ours and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder}: not empty, and not a project that teeter wrote")

    files = {config: _MARK + read_sources("environments.ini")["environments.ini"]}
    files |= {folder / "src" / name: text for name, text in read_sources(*_SOURCES).items()}
    files |= {folder / "include" / name: text for name, text in generated_headers(program).items()}
    for path, text in files.items():
        if not path.is_file() or path.read_bytes() != text.encode():
            write_file(path, text)


def run_platformio(folder: Path, environment: str, upload_port: str | None = None) -> None:
    """Build, and upload if a port is given. PlatformIO's own progress goes to standard error."""
    command = [sys.executable, "-m", "platformio", "run", "-d", str(folder), "-e", environment]
    upload = ["-t", "upload", f"--upload-port={upload_port}"] if upload_port else []
    if subprocess.run([*command, *upload], stdout=sys.__stderr__).returncode:
        job = "upload" if upload_port else "build"
        raise TeeterError(f"PlatformIO could not {job} {environment}; its messages are above")
