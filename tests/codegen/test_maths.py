"""Each function over the whole range of float32, against float64."""

import math

import numpy as np
import pytest
from compiler_models import make_model
from onnx.helper import make_node

from teeter.codegen.compiler import compile_model

SIZES = np.concatenate([np.geomspace(1e-44, 3e38, 4000), np.linspace(0, 20, 8001), [1, np.inf, np.nan]])
X = np.concatenate([SIZES, -SIZES]).astype(np.float32)

# Each has its relative error bounded, plus this much absolute error.
FUNCTIONS = {
    "Acos": (np.arccos, 0),
    "Acosh": (np.arccosh, 0),
    "Asin": (np.arcsin, 0),
    "Asinh": (np.arcsinh, 0),
    "Atan": (np.arctan, 0),
    "Atanh": (np.arctanh, 0),
    "Ceil": (np.ceil, 0),
    "Cos": (lambda x: np.where(abs(x) <= 2**20, np.cos(x), np.nan), 1e-7),
    "Elu": (lambda x: np.where(x < 0, np.expm1(x), x), 3e-7),
    "Erf": (np.vectorize(math.erf), 0),
    "Exp": (np.exp, 0),
    "Expm1": (np.expm1, 0),
    "Floor": (np.floor, 0),
    "Log": (np.log, 0),
    "Log1p": (np.log1p, 0),
    "Round": (np.round, 0),
    "Sigmoid": (lambda x: 1 / (1 + np.exp(-x)), 2e-7),
    "Sin": (lambda x: np.where(abs(x) <= 2**20, np.sin(x), np.nan), 1e-7),
    "Softplus": (lambda x: np.logaddexp(x, 0), 0),
    "Sqrt": (np.sqrt, 0),
    "Tanh": (np.tanh, 0),
}


@pytest.mark.parametrize("operator", FUNCTIONS)
def test_accuracy_and_special_values(operator, act):
    model = make_model([make_node(operator, ["x"], ["y"])], {"x": [1]}, ["y"], opset=29)
    exact, absolute = FUNCTIONS[operator]
    with np.errstate(all="ignore"):
        expected = exact(X.astype(np.float64)).astype(np.float32)
    np.testing.assert_allclose(act(compile_model(model), X)[:, 0], expected, rtol=6e-7, atol=absolute + 1e-44)


def test_a_quotient_that_is_rounded_is_exact(act):
    nodes = [make_node("Div", ["x", "period"], ["turns"]), make_node("Floor", ["turns"], ["y"])]
    compiled = compile_model(make_model(nodes, {"x": [1]}, ["y"], {"period": np.float32(41)}))
    assert act(compiled, 41.0 * np.arange(100))[:, 0].tolist() == list(range(100))  # 41 * (1 / 41) < 1
