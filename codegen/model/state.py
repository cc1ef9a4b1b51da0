"""Find the outputs that a recurrent policy expects back as inputs.

Equal shapes alone prove nothing: a goal and an action may both have two elements.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import onnx

from teeter.codegen.model import graphs
from teeter.common.errors import InputError

_ROLE_WORDS = {"in", "ins", "input", "prev", "initial", "out", "outs", "output", "next", "new", "final"}
_MEMORY = re.compile(r"(([hc][nx]?|hidden|cell|state|recurrent|memory|carry|rnn|lstm|gru)s? ?)+[0-9 ]*")
_SOME_ELEMENTS = graphs.SAME_ELEMENTS | {"Concat", "Gather", "Slice", "Split"}


def chosen_pairs(graph: onnx.GraphProto, texts: Sequence[str]) -> dict[str, str]:
    """Read "IN:OUT" pairs. Names may hold colons themselves, as TensorFlow's do."""
    inputs, outputs = [x.name for x in graphs.real_inputs(graph)], [x.name for x in graph.output]
    known = {f"{source}:{result}": (source, result) for source in inputs for result in outputs}
    if unknown := [text for text in texts if text not in known]:
        raise InputError(
            f"--state {unknown[0]!r} is not IN:OUT with IN among {inputs} and OUT among {outputs}"
        )
    pairs = dict(known[text] for text in texts)
    if len(set(pairs.values())) < len(set(texts)):
        raise InputError("--state names the same input or output twice")
    return pairs


def evident_pairs(graph: onnx.GraphProto, origins: dict[str, frozenset[str]]) -> dict[str, str]:
    """From input to output, where names or structure suggest that pair and no rival."""
    inputs, outputs = [x.name for x in graphs.real_inputs(graph)], [x.name for x in graph.output]
    named = [(x, y) for x in inputs for y in outputs if _stem(x) == _stem(y) and re.search("[a-z]", _stem(x))]
    pairs: dict[str, str] = {}
    for candidates in (named, _structural_pairs(graph, inputs, outputs)):
        free = {
            (x, y)
            for x, y in candidates
            if x in origins.get(y, ()) and x not in pairs and y not in pairs.values()
        }
        claims = Counter(side for pair in free for side in enumerate(pair))
        pairs |= {x: y for x, y in sorted(free) if claims[0, x] == claims[1, y] == 1}
    return pairs if len(pairs) < len(inputs) else {}  # something must be left to observe


def lost_memories(graph: onnx.GraphProto, fed_back: set[str]) -> Iterator[str]:
    """A sentence for each recurrent layer that does not start from the inputs that are `fed_back`."""
    origins = graphs.sources(graph)
    for node in graphs.all_nodes(graph):
        slots = graphs.RECURRENT_OPERATORS.get(node.op_type, ())
        starts = [origins.get(node.input[x] if x < len(node.input) else "", frozenset()) for x in slots]
        if not (lost := [start for start in starts if not start & fed_back]):
            continue
        layer = f"The {node.op_type} {graphs.label(node)!r}"
        extent = "nothing" if len(lost) == len(starts) else "only half of its state"
        if given := sorted(frozenset().union(*lost)):
            yield (
                f"{layer} remembers {extent} between calls unless you feed its state back into "
                f"{', '.join(map(repr, given))}; --state IN:OUT has the header do that"
            )
        else:
            yield (
                f"{layer} remembers {extent} between calls: it starts from a constant each time. "
                "If it was trained with a memory, export it with its state as inputs and outputs"
            )


def is_named_as_memory(name: str) -> bool:
    return bool(_MEMORY.fullmatch(_stem(name)))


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

    # A recurrent layer starts from the input and ends in the output, which is four places before it.
    for node in graph.node:
        for slot in graphs.RECURRENT_OPERATORS.get(node.op_type, ()):
            if slot < len(node.input) and slot - 4 < len(node.output):
                starts, end = made_from(node.input[slot]), node.output[slot - 4]
                yield from ((x, y) for x in inputs for y in outputs if x in starts and end in made_from(y))
    # A history is the input itself, shifted along. The longest input is the history, the rest what joins it.
    sizes = {x.name: [d.dim_value for d in x.type.tensor_type.shape.dim] for x in graphs.real_inputs(graph)}
    for result in outputs:
        shifted = [x for x in inputs if {"Slice", "Concat"} <= made_from(result).get(x, frozenset())]
        if shifted:
            yield max(shifted, key=lambda x: math.prod(size or 1 for size in sizes[x])), result
