"""Find the outputs that a recurrent policy expects back as inputs.

Equal shapes alone prove nothing: a goal and an action may both have two elements.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import onnx

from teeter.codegen.graphs import SAME_ELEMENTS, real_inputs
from teeter.common.errors import InputError

_ROLE_WORDS = {"in", "ins", "input", "prev", "initial", "out", "outs", "output", "next", "new", "final"}
_SOME_ELEMENTS = SAME_ELEMENTS | {"Concat", "Gather", "Slice", "Split"}
_STATE_INPUTS = {"RNN": (5,), "GRU": (5,), "LSTM": (5, 6)}  # each pairs with the output four before it


def chosen_pairs(graph: onnx.GraphProto, texts: Sequence[str]) -> dict[str, str]:
    """Read "IN:OUT" pairs. Names may hold colons themselves, as TensorFlow's do."""
    inputs, outputs = [x.name for x in real_inputs(graph)], [x.name for x in graph.output]
    known = {f"{source}:{result}": (source, result) for source in inputs for result in outputs}
    if unknown := [text for text in texts if text not in known]:
        raise InputError(
            f"--state {unknown[0]!r} is not IN:OUT with IN among {inputs} and OUT among {outputs}"
        )
    pairs = dict(known[text] for text in texts)
    if len(set(pairs.values())) < len(set(texts)):
        raise InputError("--state names the same input or output twice")
    return pairs


def evident_pairs(graph: onnx.GraphProto, sources: dict[str, frozenset[str]]) -> dict[str, str]:
    """From input to output, where names or structure suggest that pair and no rival."""
    inputs, outputs = [x.name for x in real_inputs(graph)], [x.name for x in graph.output]
    named = [(x, y) for x in inputs for y in outputs if _stem(x) == _stem(y) and re.search("[a-z]", _stem(x))]
    pairs: dict[str, str] = {}
    for candidates in (named, _structural_pairs(graph, inputs, outputs)):
        free = {
            (x, y)
            for x, y in candidates
            if x in sources.get(y, ()) and x not in pairs and y not in pairs.values()
        }
        claims = Counter(side for pair in free for side in enumerate(pair))
        pairs |= {x: y for x, y in sorted(free) if claims[0, x] == claims[1, y] == 1}
    return pairs if len(pairs) < len(inputs) else {}  # something must be left to observe


def _stem(name: str) -> str:
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+|[0-9]+", name)
    return " ".join(word.lower() for word in words if word.lower() not in _ROLE_WORDS)


def _structural_pairs(
    graph: onnx.GraphProto, inputs: list[str], outputs: list[str]
) -> Iterator[tuple[str, str]]:
    # What each value is pieced together from with no arithmetic, and by which operators.
    pieces: dict[str, dict[str, frozenset[str]]] = defaultdict(dict)
    for node in (node for node in graph.node if node.op_type in _SOME_ELEMENTS):
        for result in node.output:
            for part in node.input if node.op_type == "Concat" else node.input[:1]:
                for origin, route in (pieces[part] or {part: frozenset()}).items():
                    pieces[result][origin] = route | {node.op_type}

    def made_from(name: str) -> dict[str, frozenset[str]]:
        return pieces[name] or {name: frozenset()}

    # A recurrent layer starts from the input and ends in the output.
    for node in graph.node:
        for slot in _STATE_INPUTS.get(node.op_type, ()):
            if slot < len(node.input) and slot - 4 < len(node.output):
                starts, end = made_from(node.input[slot]), node.output[slot - 4]
                yield from ((x, y) for x in inputs for y in outputs if x in starts and end in made_from(y))
    # A history is the input itself, shifted along. The longest input is the history, the rest what joins it.
    sizes = {x.name: [d.dim_value for d in x.type.tensor_type.shape.dim] for x in real_inputs(graph)}
    for result in outputs:
        shifted = [x for x in inputs if {"Slice", "Concat"} <= made_from(result).get(x, frozenset())]
        if shifted:
            yield max(shifted, key=lambda x: math.prod(size or 1 for size in sizes[x])), result
