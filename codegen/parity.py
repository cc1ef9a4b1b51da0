"""The compiled C against onnxruntime."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from teeter.codegen import samples
from teeter.codegen.compiler import CompiledModel
from teeter.codegen.harness import run_on_host
from teeter.codegen.interface import Interface, has_state
from teeter.codegen.reference import Oracle, Reference
from teeter.common.checks import Check
from teeter.common.errors import TeeterError

TOLERANCES = {"float32": 1e-5, "int16": 0.005, "int8": 0.05}
REQUIRED_INPUTS = 10_000

# (inputs, least spread, most spread). Each band is judged at its own scale, or the first's if that is larger.
_BANDS = ((6000, 0.3, 3), (3000, 0.003, 0.3), (2000, 3, 30), (1000, 30, 3000))
_NAN_PROBES = 200
_NUDGES = 32
_NOISE_MARGIN = 4
_MASK_FILL, _MASK_GAP = -1e4, 100  # a mask's fill is at least this low, and this many times any other value


@dataclass
class _Comparison:
    """One row for each input, one column for each element of the results."""

    actual: np.ndarray
    expected: np.ndarray
    scales: np.ndarray
    errors: np.ndarray
    unstable: int = 0
    worst_unstable: float = 0


def check_parity(
    compiled: CompiledModel,
    header: str | None = None,
    *,
    tolerance: float | None = None,
    oracle: Oracle | None = None,
) -> Check:
    """Check the generated header, or `header` in its place, against onnxruntime or another `oracle`."""
    name, oracle = ("parity", Reference(compiled)) if oracle is None else (oracle.name, oracle)
    tolerance = TOLERANCES[compiled.precision] if tolerance is None else tolerance
    random = np.random.default_rng(0)
    if compiled.calibration is None:
        bands = [samples.draw(compiled.program, random, *band) for band in _BANDS]
    else:
        bands = [samples.around(compiled.calibration, compiled.interface, random, REQUIRED_INPUTS)]
    inputs = np.concatenate(bands)
    probes = _with_nan(samples.draw(compiled.program, random, _NAN_PROBES, 0.3, 3), compiled.interface)
    with ThreadPoolExecutor(1) as pool:  # the C is built and run while the reference works
        running = pool.submit(run_on_host, compiled, np.concatenate([inputs, probes]), header)
        answers, nan_answers = [oracle.run(band) for band in bands], oracle.run(probes)
    try:
        actual, probed = np.split(_flat(running.result()), [len(inputs)])
    except TeeterError as error:
        if header is None:
            raise
        return Check(name, False, f"the header does not build for this model: {error}", "computed")
    hidden = int((np.isnan(_flat(nan_answers)) & np.isfinite(probed)).any(axis=1).sum())

    if compiled.calibration is None:
        found = _compare_floats(actual, answers)
        _set_aside_unstable(found, inputs, compiled.interface, oracle, tolerance)
        form = "{:.1e} of the output's scale against {} on {:,} inputs (limit {:.0e})"
    else:
        found = _compare_quantised(actual, answers[0])
        form = "{:.3%} of the output's range against float in {} on {:,} typical inputs (limit {:.2%})"
    worst, count = float(found.errors.max()), len(found.errors) - found.unstable
    summary = "worst error " + form.format(worst, oracle.name, count, tolerance)
    elements = [f"{x.name!r}[{i}]" for x in compiled.interface.results for i in range(x.size)]
    if worst > tolerance:
        where = np.unravel_index(found.errors.argmax(), found.errors.shape)
        element = elements[where[1]]
        summary += (
            f"; {element} is {found.actual[where]:.7g} in C and {found.expected[where]:.7g} in {oracle.name}"
        )
    elif found.unstable:
        summary += (
            f"; on {found.unstable} more, where it is itself unstable in float32, "
            f"the difference reaches {found.worst_unstable:.1e}"
        )
    if hidden:
        summary += f"; {hidden} inputs with a NaN give a finite output where {oracle.name} gives NaN"
    if dead := [elements[index] for index in np.flatnonzero(np.isnan(found.expected).all(axis=0))]:
        summary += f"; the model's own {dead[0]} is NaN on every input, so look for NaN in its weights"
    figures = {
        "inputs": count,
        "worst_error": worst,
        "tolerance": tolerance,
        "unstable_inputs": found.unstable,
        "worst_unstable_error": found.worst_unstable,
    }
    return Check(name, worst <= tolerance and not hidden and not dead, summary, "computed", figures)


def _compare_floats(actual: np.ndarray, answers: list[np.ndarray]) -> _Comparison:
    expected = _flat(np.concatenate(answers))
    scales = [_scales(band, np.concatenate([band, answers[0]]), _magnitude) for band in answers]
    by_row = np.concatenate(scales, dtype=np.float32)
    return _Comparison(actual, expected, by_row, _difference(actual, expected) / by_row)


def _set_aside_unstable(
    found: _Comparison, inputs: np.ndarray, interface: Interface, oracle: Oracle, tolerance: float
) -> None:
    """Where the last bit of an input moves the reference's own answer as far, float32 has no one answer."""
    random, worst = np.random.default_rng(0), found.errors.max(axis=1)
    for index in np.argsort(-worst)[: len(inputs) - REQUIRED_INPUTS]:
        if worst[index] <= tolerance:
            return
        history = inputs[index - (index % samples.SEQUENCE if has_state(inputs) else 0) : index + 1]
        for _ in range(_NUDGES):
            nudged = _flat(oracle.run(_nudged(history, interface, random)))[-1]
            noise = (_difference(nudged, found.expected[index]) / found.scales[index]).max()
            if worst[index] <= _NOISE_MARGIN * noise:
                break
        else:
            return
        found.errors[index] = 0
        found.unstable += 1
        found.worst_unstable = max(found.worst_unstable, float(worst[index]))


def _compare_quantised(actual: np.ndarray, answers: np.ndarray) -> _Comparison:
    expected, ranges = _flat(answers), _scales(answers, answers, np.ptp)
    errors = _difference(actual, expected) / ranges
    # A discrete choice is right or wrong, so its error is the share of inputs on which it is wrong.
    fields = [answers[name] for name in answers.dtype.names or ()]
    discrete = [field.dtype.kind != "f" for field in fields for _ in range(field.shape[1])]
    wrong = errors[:, discrete] > 0
    errors[:, discrete] = wrong * wrong.mean(axis=0)
    return _Comparison(actual, expected, ranges, errors)


def _flat(records: np.ndarray) -> np.ndarray:
    return structured_to_unstructured(records, np.float32)


def _difference(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    same = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
    with np.errstate(all="ignore"):
        return np.where(same, 0, np.nan_to_num(np.abs(actual - expected), nan=np.inf, posinf=np.inf))


def _magnitude(values: np.ndarray) -> float:
    return np.abs(values).max()


def _scales(judged: np.ndarray, seen: np.ndarray, measure: Callable[[np.ndarray], float]) -> np.ndarray:
    """For each element of `judged`, a measure of its whole output's finite values in `seen`; 1 in place of 0.

    The huge negative number that masks a logit sets the scale for itself alone, or it would hide any error.
    """
    columns = []
    for name in judged.dtype.names or ():
        values = seen[name][np.isfinite(seen[name])].astype(np.float64)
        scale = np.full(judged[name].shape, (measure(values) if values.size else 0) or 1)
        if (fill := values.min(initial=0)) <= _MASK_FILL:
            rest = values[values > fill / 2]
            if rest.any() and _magnitude(rest) < -fill / _MASK_GAP:
                scale[judged[name] > fill / 2] = measure(rest) or 1
        columns.append(scale)
    return np.hstack(columns)


def _with_nan(probes: np.ndarray, interface: Interface) -> np.ndarray:
    """Make one feature of each sample NaN, going evenly through the features."""
    fields = samples.continuous_fields(probes, interface)
    features = [field[:, index] for field in fields for index in range(field.shape[1])]
    for row in range(len(probes) if features else 0):
        features[row * len(features) // len(probes)][row] = np.nan
    if has_state(probes):
        probes["restart"][::2] = 1
    return probes


def _nudged(history: np.ndarray, interface: Interface, random: np.random.Generator) -> np.ndarray:
    """`history` with each float moved to one of its two neighbours."""
    copy = history.copy()
    for field in samples.continuous_fields(copy, interface):
        field[...] = np.nextafter(field, random.choice(np.array([-np.inf, np.inf], np.float32), field.shape))
    return copy
