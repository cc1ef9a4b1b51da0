"""Replace a policy's random draws by what makes each sampled action the mode of its distribution.

Noise is held at its centre, and a `Multinomial` or `Bernoulli` takes its likeliest outcome. That gives the
mode only of some expressions, so each value that depends on a draw is classed by how it does.
"""

import re
from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from teeter.codegen.model import graphs

_ARITHMETIC = {"Add", "Sub", "Mul", "Div", "Neg"}
_SQUASHES = {"Clip", "HardSigmoid", "Max", "Min", "Relu", "Sigmoid", "Softsign", "Tanh"}
_LAYERS = {"Conv", "Einsum", "Gemm", "GRU", "LSTM", "MatMul", "RNN"}


class Kind(Enum):
    GAUSSIAN = auto()  # linear in normal noise
    SQUASHED = auto()  # a monotonic function of that
    NOISE = auto()  # uniform noise, each element changed in the same way
    PERTURBED = auto()  # scores with Gumbel noise added, or divided by exponential noise
    CHOICE = auto()  # one of a few outcomes, or a fixed function of it
    UNKNOWN = auto()


_ACTIONS = {Kind.GAUSSIAN, Kind.SQUASHED, Kind.CHOICE}


@dataclass(frozen=True)
class _Sample:
    kind: Kind
    draws: frozenset[str]  # the random nodes that it depends on
    operators: frozenset[str] = frozenset()  # all that it has passed through since
    logarithms: int = 0  # one makes uniform noise exponential, and two make it Gumbel
    zero: bool = False  # with the noise at its centre
    informed: bool = False  # by the model's inputs, beyond their shapes
    scored: bool = False  # whether it has been through the step that makes a density of a sample


@dataclass
class Modes:
    """What has become of each output that samples at random."""

    compiled: list[str] = field(default_factory=list)  # these are their distributions' modes
    left_out: list[str] = field(default_factory=list)  # log-probabilities, noise and twins of other outputs
    twins: dict[str, str] = field(default_factory=dict)  # of `left_out`, to the output that is its mode
    unknown: list[str] = field(default_factory=list)  # these may be actions, and have no known mode


def hold_at_modes(model: onnx.ModelProto) -> Modes:
    """Rewrite `model` in place."""
    graph, sources = model.graph, graphs.sources(model.graph)
    outputs = list(dict.fromkeys(value.name for value in graph.output))
    random = [name for name in outputs if graphs.CHANCE in sources.get(name, ())]
    if not random:
        return Modes()
    for opset in (opset for opset in model.opset_import if not opset.domain):
        opset.version = max(opset.version, 8)  # which adds Expand, and changes no other result
    rewriter = _Rewriter(model, sources)
    nodes = [new for node in graph.node for new in rewriter.rewritten(node)]
    del graph.node[:]
    graph.node.extend(nodes)

    samples, modes = rewriter.samples, Modes()
    actions = [name for name in random if samples[name].kind in _ACTIONS and samples[name].informed]
    explained = frozenset().union(*(samples[name].draws for name in actions))
    formulas = _formulas(graph, {name for name, sample in samples.items() if sample.zero})
    certain = {formulas.get(name): name for name in outputs if name not in random}
    for name in random:
        sample = samples[name]
        named = f"deterministic_{name}"  # as ML-Agents names a mode
        twin = named if named in outputs and named not in random else certain.get(formulas[name])
        if twin and name in actions:
            modes.twins[name] = twin
            modes.left_out.append(name)
        elif name in actions:
            modes.compiled.append(name)
        elif sample.draws <= explained and (not sample.informed or _is_probability(name, sample)):
            modes.left_out.append(name)
        else:
            modes.unknown.append(name)
    return modes


def _is_probability(name: str, sample: _Sample) -> bool:
    """Whether an output tells how likely the sample was, and is not an action made from it."""
    if re.search("prob|logp|log_p|entropy", name.lower()):
        return True
    return sample.scored and not sample.operators & _LAYERS and "act" not in name.lower()


def _scores_a_sample(node: onnx.NodeProto, random: list[_Sample]) -> bool:
    """A normal density squares its sample, and a choice picks out its own probability."""
    if random[0].kind == Kind.CHOICE:
        return node.op_type in ("Gather", "GatherElements", "Mul")
    squares = node.op_type == "Mul" and node.input[0] == node.input[1]
    return squares or node.op_type in ("Pow", "ReduceSumSquare")


class _Rewriter:
    def __init__(self, model: onnx.ModelProto, sources: dict[str, frozenset[str]]) -> None:
        self.samples: dict[str, _Sample] = {}
        self._sources, self._makers = sources, graphs.makers(model.graph)
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        typed = onnx.shape_inference.infer_shapes(model).graph
        values = [*typed.input, *typed.value_info, *typed.output]
        self._types = {value.name: value.type.tensor_type.elem_type for value in values}

    def rewritten(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        results = [name for name in node.output if graphs.CHANCE in self._sources.get(name, ())]
        if not results:
            return [node]
        if node.op_type in graphs.RANDOM_OPERATORS:
            return self._draw(node)
        branches = graphs.subgraphs(node)
        sample = _Sample(Kind.UNKNOWN, frozenset(results), informed=True) if branches else self._follow(node)
        self.samples |= dict.fromkeys(results, sample)
        if sample.zero and node.op_type == "Mul":
            # The deviation is not needed, and where it overflows, zero times it would be NaN.
            return self._filled(node, 0)
        return [node]

    def _draw(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        name, settings = node.output[0], graphs.attributes(node)
        draws = frozenset([name])
        if node.op_type.startswith("RandomNormal"):
            centre = settings.get("mean", 0.0)
            self.samples[name] = _Sample(Kind.GAUSSIAN, draws, zero=centre == 0)
            return self._filled(node, centre)
        if node.op_type.startswith("RandomUniform"):
            self.samples[name] = _Sample(Kind.NOISE, draws)
            return self._filled(node, (settings.get("low", 0.0) + settings.get("high", 1.0)) / 2)

        scores, choice = node.input[0], f"{name}/likeliest"
        plain = scores not in self.samples and settings.get("sample_size", 1) == 1
        kind = Kind.CHOICE if plain else Kind.UNKNOWN
        self.samples[name] = _Sample(kind, draws, informed=scores in self._sources)
        if node.op_type == "Multinomial":
            nodes = [helper.make_node("ArgMax", [graphs.logits(scores, self._makers)], [choice], axis=1)]
        else:
            half = self._constant(f"{name}/half", 0.5, scores)
            nodes = [half, helper.make_node("Greater", [scores, half.output[0]], [choice])]
        return [*nodes, helper.make_node("Cast", [choice], [name], to=self._type(name))]

    def _follow(self, node: onnx.NodeProto) -> _Sample:
        random = [self.samples[name] for name in graphs.reads(node) if name in self.samples]
        others = [name for name in graphs.reads(node) if name not in self.samples]
        operator, first = node.op_type, random[0]
        leads = node.input[0] in self.samples
        scaled = operator == "Mul" or (leads and operator in graphs.SELECTIONS - {"Concat"} | {"Div", "Neg"})
        shifted_by_zero = operator == "Add" and all(self._uniform_value(name) == 0 for name in others)
        merged = _Sample(
            self._kind(node, random, others),
            frozenset().union(*(x.draws for x in random)),
            frozenset([operator]).union(*(x.operators for x in random)),
            first.logarithms + (operator == "Log"),
            informed=any(x.informed for x in random) or any(name in self._sources for name in others),
            scored=any(x.scored for x in random) or _scores_a_sample(node, random),
        )
        zero = merged.kind == Kind.GAUSSIAN and all(x.zero for x in random) and (scaled or shifted_by_zero)
        return replace(merged, zero=zero)

    def _kind(self, node: onnx.NodeProto, random: list[_Sample], others: list[str]) -> Kind:
        operator, kinds, first = node.op_type, {x.kind for x in random}, random[0]
        leads = node.input[0] in self.samples
        alone = sum(name in self.samples for name in node.input) == 1
        fixed = not any(name in self._sources for name in others)
        real = self._type(node.output[0]) in (TensorProto.FLOAT, TensorProto.DOUBLE)
        to_float = operator == "Cast" and real
        if Kind.UNKNOWN in kinds:
            return Kind.UNKNOWN
        if operator == "Concat" and kinds <= _ACTIONS:
            return first.kind if len(kinds) == 1 else Kind.SQUASHED
        if to_float or (operator in graphs.SELECTIONS - {"Concat"} and leads and alone):
            return first.kind

        if kinds <= {Kind.GAUSSIAN, Kind.SQUASHED}:
            linear = alone and operator in _ARITHMETIC and (leads or operator != "Div")
            weighted = alone and operator in ("Gemm", "MatMul")  # as in state-dependent exploration
            if kinds == {Kind.GAUSSIAN} and (linear or weighted or operator in ("Add", "Sub")):
                return Kind.GAUSSIAN
            return Kind.SQUASHED if linear or (alone and operator in _SQUASHES) else Kind.UNKNOWN
        if not alone:
            return Kind.UNKNOWN

        alike = all(self._uniform_value(name) is not None for name in others)
        if first.kind == Kind.NOISE:
            if alike and operator in _ARITHMETIC | {"Clip", "Log", "Max", "Min"}:
                return Kind.NOISE
            if operator in graphs.ORDERINGS and not first.operators - graphs.SELECTIONS - {"Cast"}:
                return Kind.CHOICE  # a Bernoulli draw, as torch exports it
            if operator in {1: ("Mul", "Div"), 2: ("Add", "Sub")}.get(first.logarithms, ()):
                return Kind.PERTURBED
        elif first.kind == Kind.PERTURBED:
            if operator in ("ArgMax", "ArgMin", "Hardmax"):
                return Kind.CHOICE
            if operator in ("Softmax", "LogSoftmax") or (alike and operator in _ARITHMETIC):
                return Kind.PERTURBED
        elif fixed and operator in _ARITHMETIC | {"Cast", "Gather", "OneHot", "Not", "Where"}:
            return Kind.CHOICE
        return Kind.UNKNOWN

    def _uniform_value(self, name: str) -> float | None:
        """The number that fills a constant, if it is evident that one does."""
        tensor: TensorProto | float | None = self._weights.get(name)
        if node := self._makers.get(name):
            if node.op_type in graphs.SAME_ELEMENTS:
                return self._uniform_value(node.input[0])
            if node.op_type in ("Constant", "ConstantOfShape"):
                tensor = next(iter(graphs.attributes(node).values()), 0.0)
        if tensor is None:
            return None
        values = np.unique(numpy_helper.to_array(tensor) if isinstance(tensor, TensorProto) else tensor)
        return values.item() if values.size == 1 else None

    def _filled(self, node: onnx.NodeProto, value: float) -> list[onnx.NodeProto]:
        """Nodes that give `value` in the shape and type of the result of `node`."""
        name = node.output[0]
        if not node.input:
            return [self._constant(name, np.full(graphs.attributes(node)["shape"], value), name)]
        nodes = [self._constant(f"{name}/centre", value, name)]
        for index, like in enumerate(node.input):
            shape, result = f"{name}/shape{index}", f"{name}/filled{index}"
            filled = nodes[-1].output[0]
            nodes.append(helper.make_node("Shape", [like], [shape]))
            nodes.append(helper.make_node("Expand", [filled, shape], [result]))
        nodes[-1].output[0] = name
        return nodes

    def _constant(self, name: str, value: float | np.ndarray, like: str) -> onnx.NodeProto:
        array = np.asarray(value, helper.tensor_dtype_to_np_dtype(self._type(like)))
        return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(array))

    def _type(self, name: str) -> int:
        return self._types.get(name) or TensorProto.FLOAT


def _formulas(graph: onnx.GraphProto, zeros: set[str]) -> dict[str, int]:
    """A number for each value, shared by those that are computed in the same way, whatever their shapes."""
    numbers: dict[object, int] = {}
    found: dict[str, int] = {}

    def number(name: str) -> int:
        return found[name] if name in found else numbers.setdefault(name, len(numbers))

    for node in graph.node:
        terms = [name for name in node.input if node.op_type != "Add" or name not in zeros]
        for index, result in enumerate(node.output):
            adds_zero = node.op_type == "Add" and len(terms) == 1
            if adds_zero or node.op_type in graphs.SAME_ELEMENTS - {"Transpose"}:
                found[result] = number(terms[0])
            else:
                settings = tuple(x.SerializeToString() for x in node.attribute)
                formula = node.op_type, settings, index, *map(number, terms)
                found[result] = numbers.setdefault(formula, len(numbers))
    return found
