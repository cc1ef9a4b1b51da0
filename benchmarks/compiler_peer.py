"""emx-onnx-cgen's code for a model, built and traced exactly as teeter's is.

On the chips it calls newlib's own tanhf and expf, from Debian's newlib-source.
"""

import re
import sys
import tarfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from teeter.codegen.compiler import CompiledModel
from teeter.common.cache import cached_build
from teeter.common.native import run_tool

_NEWLIB = Path("/usr/src/newlib")
_ROUTINES = ("math/sf_tanh.c", "common/sf_expm1.c", "math/ef_exp.c")
_MATH_H = """
float tanhf(float), expm1f(float), expf(float);
#define fabsf __builtin_fabsf
"""
# What those three files need of newlib's private headers.
_FDLIBM_H = """
#pragma once
#include <math.h>
#include <stdint.h>
#define __OBSOLETE_MATH 1
#define __int32_t int32_t
#define __uint32_t uint32_t
#define __ieee754_expf expf
#define GET_FLOAT_WORD(word, x) do { union { float f; int32_t i; } u = {.f = (x)}; (word) = u.i; } while (0)
#define SET_FLOAT_WORD(x, word) do { union { float f; int32_t i; } u = {.i = (word)}; (x) = u.f; } while (0)
#define FLT_UWORD_IS_FINITE(x) ((x) < 0x7f800000)
#define FLT_UWORD_IS_INFINITE(x) ((x) == 0x7f800000)
#define FLT_UWORD_IS_NAN(x) ((x) > 0x7f800000)
#define FLT_UWORD_IS_ZERO(x) ((x) == 0)
#define FLT_UWORD_LOG_MAX 0x42b17217
#define FLT_UWORD_LOG_MIN 0x42cff1b5
#define __math_oflowf(sign) __builtin_inff()
#define __math_uflowf(sign) 0.0f
"""
_WRAPPER = """
#define ACTOR_OBS_SIZE {0.obs_size}
#define ACTOR_ACTION_SIZE {0.action_size}
static void actor_forward(const float *obs, float *action) {{ peer((const void *)obs, (void *)action); }}
"""


def peer_code(compiled: CompiledModel) -> CompiledModel:
    """The same model with the peer's C as its header: no heap, and weights in the source."""
    model = compiled.model.SerializeToString()

    def make(folder: Path, product: str) -> None:
        (folder / "model.onnx").write_bytes(model)
        options = ("--large-temp-threshold", "0", "--large-weight-threshold", "0", "--model-name", "peer")
        run_tool([sys.executable, "-m", "emx_onnx_cgen", "compile", *options, "model.onnx", product], folder)

    source = cached_build({}, ("emx-onnx-cgen", model), ".c", make).read_text(encoding="utf-8")
    return replace(compiled, header=source + _WRAPPER.format(compiled))


def libm(peer: CompiledModel) -> dict[str, str]:
    """The sources that the peer's code needs beside its own."""
    return {"math.h": _MATH_H} | (_newlib() if re.search(r"(tanh|exp|expm1)f\(", peer.header) else {})


@cache
def _newlib() -> dict[str, str]:
    def make(folder: Path, product: str) -> None:
        with tarfile.open(next(_NEWLIB.glob("newlib-*.tar.xz"))) as archive:
            found = (archive.extractfile(member) for member in archive if member.name.endswith(_ROUTINES))
            texts = [stream.read().decode() for stream in found if stream]
        (folder / product).write_text("\f\f".join(texts), encoding="utf-8")

    texts = cached_build({}, _ROUTINES, ".txt", make).read_text(encoding="utf-8").split("\f\f")
    routines = {f"libm{index}.c": text for index, text in enumerate(texts)}
    return {"fdlibm.h": _FDLIBM_H, "math_config.h": "", **routines}
