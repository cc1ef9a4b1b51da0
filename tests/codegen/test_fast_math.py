"""Under flags that bend float arithmetic, the C is right or the build stops and says why."""

import shlex
import subprocess
import sys
from importlib import resources

import numpy as np
import pytest
from compiler_models import make_model
from onnx.helper import make_node

from emulation.arm import ARM
from emulation.emulate import emulate
from support import require_tools
from teeter.codegen.compiler import compile_model
from teeter.codegen.computation.ports import input_record

FUNCTIONS = {"Sin": np.sin, "Exp": np.exp, "Round": np.round, "Relu": lambda x: np.maximum(x, 0)}
POINTS = np.float32([0.3, -2.7, 40, np.nan])
MAIN = """
#include <stdio.h>
#include "actor.h"
int main(void) {
    float x[4], y[4][4];
    if (!fread(x, sizeof x, 1, stdin)) return 1;
    actor_forward(x, y[0], y[1], y[2], y[3]);
    return !fwrite(y, sizeof y, 1, stdout);
}
"""
FINITE = """
#include "maths.h"
int main(void) {
    volatile float zero = 0;
    return teeter_is_finite(zero / zero) || teeter_is_finite(1 / zero) || !teeter_is_finite(zero - 3e38f);
}
"""


@pytest.fixture(scope="module")
def compiled():
    nodes = [make_node(name, ["x"], [name]) for name in FUNCTIONS]
    return compile_model(make_model(nodes, {"x": [4]}, list(FUNCTIONS)))


def assert_right(results):
    expected = [function(POINTS.astype(float)) for function in FUNCTIONS.values()]
    np.testing.assert_allclose(np.frombuffer(results, np.float32).reshape(4, 4), expected, rtol=1e-6)


def build(command, files, folder):
    words = shlex.split(command)
    require_tools(words[0])
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return subprocess.run([*words, "main.c", "-o", "main"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "command",
    [
        "gcc -Ofast -fno-finite-math-only",
        "gcc -O0 -funsafe-math-optimizations",
        "g++ -xc++ -Os -fassociative-math -fno-signed-zeros -fno-trapping-math",
        "gcc -O2 -freciprocal-math",
        "clang-22 -O3 -ffast-math -fno-finite-math-only",
        "clang-22 -xc++ -Os -funsafe-math-optimizations",
    ],
)
def test_reordering_is_turned_off(compiled, command, tmp_path):
    built = build(f"{command} -Wall -Wextra -Werror", {"actor.h": compiled.header, "main.c": MAIN}, tmp_path)
    assert built.returncode == 0, built.stderr
    assert_right(subprocess.run([tmp_path / "main"], input=POINTS.tobytes(), capture_output=True).stdout)


@pytest.mark.parametrize("flags", ["-Ofast", "-O0 -ffast-math", "-Os -ffinite-math-only"])
def test_gcc_for_arm_is_right_under_every_flag(compiled, flags):
    require_tools(*ARM.tools)
    inputs = POINTS.view(input_record(compiled.ports))
    assert_right(emulate(ARM, compiled, inputs, flags.split(), traced=0).results.tobytes())


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("gcc -Ofast", "-fno-finite-math-only"),
        ("clang-22 -O0 -ffinite-math-only", "-fno-finite-math-only"),
        (f"{shlex.quote(sys.executable)} -m ziglang cc -c -ffast-math", "-fno-finite-math-only"),
        ("clang-22 -O0 -fno-honor-nans", "-fhonor-nans"),
        ("clang-22 -O2 -w -fno-honor-nans", "-fno-fast-math"),
        # Versions before 12 define no macro for this.
        ("gcc -O2 -freciprocal-math -U__RECIPROCAL_MATH__", "-fno-fast-math"),
        ("gcc -O2 -fassociative-math -fno-signed-zeros -fno-trapping-math "
         "-U__ASSOCIATIVE_MATH__ -U__NO_SIGNED_ZEROS__", "-fno-fast-math"),
    ],
    ids=range(7),
)  # fmt: skip
def test_what_cannot_be_turned_off_stops_the_build(compiled, command, remedy, tmp_path):
    built = build(command, {"actor.h": compiled.header, "main.c": MAIN}, tmp_path)
    assert built.returncode != 0
    assert remedy in built.stderr


def test_the_firmware_core_keeps_its_test_for_nan(tmp_path):
    maths = (resources.files("teeter.firmware") / "balancer" / "maths.h").read_text(encoding="utf-8")
    files = {"maths.h": maths, "main.c": FINITE}
    assert "-fno-finite-math-only" in build("gcc -Ofast", files, tmp_path).stderr
    assert build("clang-22 -O2 -fno-honor-nans", files, tmp_path).returncode == 0
    assert subprocess.run([tmp_path / "main"]).returncode == 0
