"""The compiled C against onnxruntime."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from teeter.codegen.compiler import CompiledModel
from teeter.codegen.harness import run_on_host
from teeter.codegen.reference import Reference
from teeter.codegen.samples import draw
from teeter.common.checks import Check
from teeter.common.errors import TeeterError

TOLERANCE = 1e-5
REQUIRED_INPUTS = 10_000

# (inputs, least spread, most spread). Each band is judged at its own scale, or the first's if that is larger.
_BANDS = ((6000, 0.3, 3), (3000, 0.003, 0.3), (2000, 3, 30), (1000, 30, 3000))
_NAN_PROBES = 200
_NUDGES = 16
_NOISE_MARGIN = 4


def check_parity(compiled: CompiledModel, header: str | None = None) -> Check:
    """Check the generated header, or `header` in its place."""
    random = np.random.default_rng(0)
    reference = Reference(compiled)
    bands = [draw(compiled.program, random, *band) for band in _BANDS]
    inputs, probes = np.concatenate(bands), _with_nan(bands[0][:_NAN_PROBES])
    try:
        actual, probed = (_flat(run_on_host(compiled, samples, header)) for samples in (inputs, probes))
    except TeeterError as error:
        if header is None:
            raise
        return Check("parity", False, f"the header does not build for this model: {error}", "computed")

    answers = [reference.run(band) for band in bands]
    expected = _flat(np.concatenate(answers))
    scales = np.concatenate([np.tile(_scales(band, answers[0]), (len(band), 1)) for band in answers])
    errors = _difference(actual, expected) / scales

    # Where the last bit of an input moves onnxruntime's own answer as far, float32 has no one answer.
    unstable = 0
    for index in np.argsort(-errors.max(axis=1)):
        if errors[index].max() <= TOLERANCE or len(inputs) - unstable == REQUIRED_INPUTS:
            break
        nudged = _flat(reference.run(_nudged(inputs[index], random)))
        if errors[index].max() > _NOISE_MARGIN * (_difference(nudged, expected[index]) / scales[index]).max():
            break
        errors[index], unstable = 0, unstable + 1

    worst, count = float(errors.max()), len(inputs) - unstable
    hidden = int((np.isnan(_flat(reference.run(probes))) & np.isfinite(probed)).any(axis=1).sum())
    summary = f"worst error {worst:.1e} of the output's scale on {count:,} inputs (limit {TOLERANCE:.0e})"
    if worst > TOLERANCE:
        sample, column = np.unravel_index(errors.argmax(), errors.shape)
        element = [f"{x.name!r}[{i}]" for x in compiled.interface.outputs for i in range(x.size)][column]
        ours, theirs = actual[sample, column], expected[sample, column]
        summary += f"; {element} is {ours:.7g} in C and {theirs:.7g} in onnxruntime"
    elif unstable:
        summary += f"; {unstable} more are within onnxruntime's own rounding noise"
    if hidden:
        summary += f"; {hidden} inputs with a NaN give a finite output where onnxruntime gives NaN"
    figures = {"inputs": count, "worst_error": worst, "tolerance": TOLERANCE, "unstable_inputs": unstable}
    return Check("parity", worst <= TOLERANCE and not hidden, summary, "computed", figures)


def _flat(records: np.ndarray) -> np.ndarray:
    return structured_to_unstructured(records, np.float64)


def _difference(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    with np.errstate(invalid="ignore"):
        return np.where(same, 0, np.nan_to_num(np.abs(actual - expected), nan=np.inf, posinf=np.inf))


def _scales(*answers: np.ndarray) -> np.ndarray:
    """For each column, the largest finite magnitude of its output."""
    records = np.concatenate(answers)
    fields = [np.abs(records[name].astype(np.float64)) for name in records.dtype.names or ()]
    return np.concatenate([np.full(x.shape[-1], x[np.isfinite(x)].max(initial=0) or 1) for x in fields])


def _float_fields(records: np.ndarray) -> list[np.ndarray]:
    return [records[name] for name in records.dtype.names or () if records[name].dtype.kind == "f"]


def _with_nan(samples: np.ndarray) -> np.ndarray:
    """Each sample with one feature made NaN, spread evenly over the features."""
    samples = samples.copy()
    features = [field[..., index] for field in _float_fields(samples) for index in range(field.shape[-1])]
    for row in range(len(samples) if features else 0):
        features[row * len(features) // len(samples)][row] = np.nan
    return samples


def _nudged(sample: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Copies of `sample` with each float moved to one of its two neighbours."""
    copies = np.stack([sample] * _NUDGES)
    for field in _float_fields(copies):
        field[...] = np.nextafter(field, random.choice(np.array([-np.inf, np.inf], np.float32), field.shape))
    return copies
