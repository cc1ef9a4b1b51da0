import shlex
import subprocess
import sys
from types import SimpleNamespace

import cffi
import pytest

from teeter.common import native
from teeter.common.errors import TeeterError

COPY = {"copy.c": "void copy(char *to, const char *from, int size) { __builtin_memcpy(to, from, size); }"}


def test_a_library_is_built_once_and_runs():
    library = native.build_library(COPY)
    built = library.stat().st_mtime_ns
    assert native.build_library(COPY).stat().st_mtime_ns == built
    ffi, text = cffi.FFI(), bytearray(3)
    ffi.cdef("void copy(char *to, const char *from, int size);")
    ffi.dlopen(str(library)).copy(ffi.from_buffer(text), b"abc", 2)
    assert text == b"ab\0"


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in compiler is a shell script")
@pytest.mark.parametrize(
    ("cc", "status"),
    [("{}", 1), ("{} -DSTATUS=2", 2), ('"{}" -DSTATUS=3', 3), ('env "{}"', 1), ('env "{}" -DSTATUS=4', 4)],
)
def test_cc_may_have_spaces_arguments_and_a_launcher(cc, status, tmp_path, monkeypatch):
    compiler = tmp_path / "Ann's  tools" / "my cc"
    compiler.parent.mkdir()
    compiler.write_text(f'#!/bin/sh\nexec {shlex.join(native.host_compiler())} -DSTAND_IN "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CC", cc.format(compiler))
    monkeypatch.setenv("TEETER_CACHE", str(tmp_path))
    monkeypatch.setattr(native, "host_compiler", native.host_compiler.__wrapped__)  # without its cache
    source = "#ifndef STATUS\n#define STATUS STAND_IN\n#endif\nint main(void) { return STATUS * STAND_IN; }"
    assert subprocess.run([native.build_program({"main.c": source})]).returncode == status


@pytest.mark.parametrize("damage", ["cut short", "one byte", "no seal", "not executable"])
def test_a_damaged_entry_is_built_again(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("TEETER_CACHE", str(tmp_path))
    source = {"main.c": "int main(void) { return 7; }"}
    program = native.build_program(source)
    sound = program.read_bytes()
    if damage == "not executable":
        program.chmod(0o644)
    else:
        program.write_bytes(b"?" + sound[1:] if damage == "one byte" else sound[:1000])
    if damage == "no seal":  # as 0.1.0 left its entries
        next(tmp_path.glob("*.seal")).unlink()
    assert subprocess.run([native.build_program(source)]).returncode == 7


def test_a_compile_error_is_one_line():
    with pytest.raises(TeeterError, match=r"^the C compiler failed: .*no good.*$"):
        native.build_library({"bad.c": "#error no good\n"})


def test_the_windows_library_links_with_pips_compiler(monkeypatch):
    zig = (sys.executable, "-m", "ziglang", "cc", "-target", "x86_64-windows-gnu")
    monkeypatch.setattr(native, "host_compiler", lambda: zig)
    monkeypatch.setattr(native, "HOST_FLAGS", native.HOST_FLAGS[:-1])  # not for this computer's CPU
    monkeypatch.setattr(native, "sys", SimpleNamespace(platform="win32"))
    library = native.build_library(COPY).read_bytes()
    assert library.startswith(b"MZ")
    assert b"copy\0" in library
