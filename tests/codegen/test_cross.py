import struct
import subprocess

import pytest

from emulation.xtensa import XTENSA
from support import require_tools
from teeter.common.errors import InputError, TeeterError

PROGRAM = """
#include "runtime/system.h"
__attribute__((noinline)) float chain(float x, int n) {
    _Pragma("nounroll") while (n--) x = __builtin_fmaf(x, x, x) * x;
    return x;
}
int main(void) {
    struct { float x; int n; } in;
    while (sys_read(0, &in, sizeof in) == sizeof in) {
        volatile long long wide = in.n - 70000;
        float out[] = {chain(in.x, in.n), in.x > 0 ? 1.5f : -2.5f, 3 / in.x, (int)(wide * wide >> 20)};
        sys_write(1, out, sizeof out);
    }
    return 0;
}
"""


@pytest.fixture
def elf():
    require_tools(*XTENSA.tools)
    return XTENSA.build({"main.c": PROGRAM})


def test_a_program_reads_computes_and_writes(elf):
    run = subprocess.run(XTENSA.command(elf), input=struct.pack("fi", 2, 1), capture_output=True, check=True)
    assert struct.unpack("4f", run.stdout) == (12, 1.5, 1.5, 69999**2 >> 20)


def test_the_tracer_charges_for_waiting_on_results(elf):
    short, long = XTENSA.trace(elf, "chain", struct.pack("fifi", 0, 10, 0, 110))
    instructions, cycles = (long.instructions - short.instructions) / 100, (long.cycles - short.cycles) / 100
    assert 4 <= instructions <= 6
    assert cycles == instructions + 3 + 2  # the multiply waits 3 cycles, and the loop's branch loses 2


def test_a_missing_routine_is_named(elf):
    with pytest.raises(TeeterError, match="tanhf"):
        XTENSA.build({"main.c": "float tanhf(float); int main(void) { return tanhf(1); }"})


def test_missing_tools_are_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"clang-22.*apt install"):
        XTENSA.build({})
