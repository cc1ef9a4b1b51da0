"""A self-contained PlatformIO project for a program: one that its owner may edit, or teeter's own."""

import hashlib
import json
import os
import textwrap
from contextlib import suppress
from pathlib import Path

from teeter.common.cache import taking_turns
from teeter.common.errors import InputError
from teeter.common.files import keep_a_copy, write_files
from teeter.common.folders import refuse_a_file
from teeter.common.json_text import to_json
from teeter.firmware.binding import read_sources
from teeter.firmware.fitted_parts import FITTED
from teeter.firmware.images import generated_headers
from teeter.firmware.old_projects import refuse_stranded_edits
from teeter.firmware.program import Program
from teeter.firmware.remote import PAGE
from teeter.firmware.sources import SOURCES, edit_marker

FORMAT = 1
MANIFEST = "teeter-files.json"
_HEADERS = "include/"
_NO_ROBOT_IMAGE = (
    '#error "The policy or a driver is not fit for the robot. teeter flash --export says why."\n'
)
_EDIT_MARKER = "extra_scripts = pre:include/mark_edits.scons"


def project_files(program: Program, robot_image: bool = True) -> dict[str, str]:
    """Only the robot's image includes the phone's page, so that header is where its build can be stopped."""
    page = _page_header() if robot_image else _NO_ROBOT_IMAGE
    headers = generated_headers(program) | edit_marker() | {"drive_page.h": page}
    environments = read_sources("environments.ini")["environments.ini"]
    return {
        # Not in environments.ini, where it would take the place of the checkout's own script.
        "platformio.ini": environments.replace("[env]\n", f"[env]\n{_EDIT_MARKER}\n"),
        **{f"src/{name}": text for name, text in read_sources(*SOURCES).items()},
        **{f"{_HEADERS}{name}": text for name, text in headers.items()},
    }


def mirror_project(program: Program, folder: Path) -> None:
    """Make the sources in `folder` exactly teeter's. Nobody edits this copy, so a difference is damage."""
    files = project_files(program)
    for name in {*_listed(folder, "src"), *_listed(folder, "include")} - files.keys():
        (folder / name).unlink()
    _update(folder, files)


def write_project(program: Program, folder: Path, robot_image: bool = True) -> list[str]:
    """Export, and return what its owner should be told.

    A source that they have edited or removed stays so. include/ holds the policy, so it is always replaced,
    but a copy is kept of a header that they may have edited.
    """
    refuse_a_file(folder)
    with taking_turns(folder):
        written, files, remarks = _written_before(folder), project_files(program, robot_image), []
        own = _owners_changes(folder, written, files)
        _update(folder, {MANIFEST: _manifest(written)})  # so that an interrupted export can be repeated
        for name in [name for name in own if name.startswith(_HEADERS)]:
            if own.pop(name) == "edited" and name in files:
                copy = keep_a_copy(folder / name)
                remarks.append(f"{name} may have been edited, so the old one is kept as {copy.name}.")
        for name in written.keys() - files.keys() - own.keys():
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs((folder / name).parent)  # those that are left empty
        ours = {name: text for name, text in files.items() if name not in own}
        digests = {name: written[name] for name in own if name in written}
        digests |= {name: _digest(text.encode()) for name, text in ours.items()}
        _update(folder, {MANIFEST: _manifest(digests), **ours})
    if own:
        listing = "".join(f"\n  {name} ({change})" for name, change in own.items())
        remarks.append(f"These files differ from teeter's, so its checks do not cover them:{listing}")
    return remarks


def replaced_drivers(program: Program, folder: Path) -> set[str]:
    """The parts whose drivers the owner of an exported project has edited or removed."""
    refuse_a_file(folder)
    changes = _owners_changes(folder, _written_before(folder), project_files(program))
    return {part.name for part in FITTED.values() if f"src/parts/{part.name}/driver.c" in changes}


def _owners_changes(folder: Path, written: dict[str, str], files: dict[str, str]) -> dict[str, str]:
    """Each file that is neither as teeter left it nor as teeter would write it: edited, removed or added."""
    changes = {}
    for name in sorted({*files, *written, *_listed(folder, "src")}):
        if not (folder / name).is_file():
            if name in written and name in files:
                changes[name] = "removed"
        elif name not in files and name not in written:
            changes[name] = "added"
        elif _digest((folder / name).read_bytes()) not in (
            written.get(name),
            _digest(files[name].encode()) if name in files else None,
        ):
            changes[name] = "edited"
    refuse_stranded_edits(folder, written, changes, files)
    return changes


def _written_before(folder: Path) -> dict[str, str]:
    if not folder.exists() or not any(folder.iterdir()):
        return {}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] == FORMAT:
            return {name: digest for name, digest in manifest["files"].items() if _is_inside(name)}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise InputError(f"{folder}: not empty, and not a project that teeter wrote")


def _is_inside(name: str) -> bool:
    """The manifest decides what may be deleted, so it counts only where teeter writes."""
    return name == "platformio.ini" or (name.startswith(("src/", _HEADERS)) and ".." not in name)


def _listed(folder: Path, part: str) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in (folder / part).rglob("*") if path.is_file()]


def _manifest(digests: dict[str, str]) -> str:
    return to_json({"format": FORMAT, "files": dict(sorted(digests.items()))})


def _digest(content: bytes) -> str:
    """Git may change a file's line endings, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _update(folder: Path, files: dict[str, str]) -> None:
    """An unchanged file is left alone, so that PlatformIO rebuilds only what it must."""
    contents = {folder / name: text.encode() for name, text in files.items()}
    write_files(
        {path: new for path, new in contents.items() if not path.is_file() or path.read_bytes() != new}
    )


def _page_header() -> str:
    rows = textwrap.fill(", ".join(map(str, PAGE.read_bytes())), 110)
    return f"/* Generated from {PAGE.name}. */\nstatic const unsigned char DRIVE_PAGE[] = {{\n{rows}\n}};\n"
