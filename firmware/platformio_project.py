"""A self-contained PlatformIO project for a program, and running PlatformIO on it."""

import hashlib
import json
import math
import subprocess
import sys
import textwrap
from pathlib import Path

from teeter.common.errors import InputError, TeeterError
from teeter.common.files import write_file
from teeter.common.folders import refuse_a_file
from teeter.common.json_text import to_json
from teeter.firmware.binding import read_sources
from teeter.firmware.images import generated_headers
from teeter.firmware.program import Program
from teeter.firmware.remote import PAGE

FORMAT = 1
MANIFEST = "teeter-files.json"
_SOURCES = (
    "built_program.c",
    "core/**/*.[ch]",
    "rig/*",
    "native/*",
    "esp32/**/*.[ch]",
    "esp32/*.cpp",
    "screen/*",
)


def write_project(program: Program, folder: Path) -> None:
    """include/ is always replaced. A source that its owner has edited or removed stays so."""
    period_ms = program.settings["period_s"] * 1e3
    if not math.isclose(period_ms, round(period_ms)):
        raise InputError(f"the ESP32 images need a period of whole milliseconds, not {period_ms:g}")
    refuse_a_file(folder)
    written = _written_before(folder)
    sources = {f"src/{name}": text for name, text in read_sources(*_SOURCES).items()}
    sources["platformio.ini"] = read_sources("environments.ini")["environments.ini"]
    headers = generated_headers(program) | {"drive_page.h": _page_header()}

    _update(folder / MANIFEST, to_json({"format": FORMAT, "files": written}))  # in case of an interruption
    present = {path.relative_to(folder).as_posix() for path in folder.glob("src/**/*")}
    for name in sorted(sources.keys() | (written.keys() & present)):
        if _digest_of(folder / name) != written.get(name) and name in written:
            continue
        if name in sources:
            _update(folder / name, sources[name])
            written[name] = _digest_of(folder / name)
        else:
            (folder / name).unlink()
            del written[name]
    for name, text in headers.items():
        _update(folder / "include" / name, text)
    _update(folder / MANIFEST, to_json({"format": FORMAT, "files": written}))


def _written_before(folder: Path) -> dict[str, str | None]:
    if not folder.exists() or not any(folder.iterdir()):
        return {}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == FORMAT:
            return dict(manifest["files"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(f"{folder}: not empty, and not a project that teeter wrote")


def _digest_of(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


def _update(path: Path, text: str) -> None:
    """An unchanged file is left alone, so that PlatformIO rebuilds only what it must."""
    if not path.is_file() or path.read_bytes() != text.encode():
        write_file(path, text)


def _page_header() -> str:
    rows = textwrap.fill(", ".join(map(str, PAGE.read_bytes())), 110)
    return f"/* Generated from {PAGE.name}. */\nstatic const unsigned char DRIVE_PAGE[] = {{\n{rows}\n}};\n"


def run_platformio(folder: Path, environment: str, upload_port: str | None = None) -> None:
    """Build, and upload if a port is given. PlatformIO's own progress goes to standard error."""
    command = [sys.executable, "-m", "platformio", "run", "-d", str(folder), "-e", environment]
    upload = ["-t", "upload", f"--upload-port={upload_port}"] if upload_port else []
    if subprocess.run([*command, *upload], stdout=sys.__stderr__).returncode:
        job = "upload" if upload_port else "build"
        raise TeeterError(f"PlatformIO could not {job} {environment}; its messages are above")
