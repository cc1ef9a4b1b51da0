"""Match the columns of a calibration file to a model's inputs by their names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from teeter.codegen.computation.ports import Port
from teeter.codegen.model.metadata import Metadata, element_names, joint_names, term_names
from teeter.common.errors import InputError

_UNIT = re.compile(r"\s*[(\[][^\d\])][^\])]*[)\]]\s*$")  # as in "pitch (rad)", but not "obs[3]"
_NAMES_SHOWN = 12

Words = tuple[str, ...]
_AXES: list[Words] = [("x",), ("y",), ("z",)]


class _Term(NamedTuple):
    """A run of the model's input that has a name."""

    name: str
    size: int | None  # None where the model does not say


@dataclass(frozen=True)
class HeadedTable:
    path: Path
    headings: list[list[str]]  # every line above the numbers: any may be a title, the names or their units
    values: np.ndarray  # NaN throughout a column that holds no numbers

    def __array__(self, *arguments: Any, **options: Any) -> np.ndarray:
        return np.array(self.values, *arguments, **options)

    def in_order_of(self, ports: list[Port], metadata: Metadata) -> np.ndarray:
        """The model's columns, without others such as a time; all of them if no heading is its name."""
        joints = [_words(name) for name in joint_names(metadata)]
        namings = _namings(ports, metadata)
        matches = ((x, line, _columns(x, line, joints)) for x in namings for line in self.headings)
        terms, heading, found = max(matches, key=lambda match: sum(map(len, match[2])))
        order, size = [column for columns in found for column in columns], sum(port.size for port in ports)
        # Beside a lone input called x, a column x_dot is no sign that the file uses the model's names.
        if not order or (terms == [_Term(ports[0].name, size)] and len(order) != size):
            return self._numbers(list(range(self.values.shape[1])))
        wrong = [
            f"{term.name!r} ({len(columns)} of {term.size} columns)" if columns else repr(term.name)
            for term, columns in zip(terms, found, strict=True)
            if len(columns) != (term.size or len(columns) or 1)
        ]
        if wrong:
            others = [repr(name) for column, name in enumerate(heading) if column not in order]
            raise InputError(
                f"{self.path}: the headings match only some of the model's inputs, and not {_some(wrong)}"
                + (f"; the model has no {_some(others)}" if others else "")
            )
        if len(heading) != self.values.shape[1]:
            raise InputError(
                f"{self.path}: {len(heading)} headings, over rows of {self.values.shape[1]} values"
            )
        if len(order) != size:
            names = _some([repr(term.name) for term in terms])
            raise InputError(
                f"{self.path}: {len(order)} columns are named for {names}; the model takes {size}"
            )
        return self._numbers(order)

    def _numbers(self, columns: list[int]) -> np.ndarray:
        if wordy := [column + 1 for column in columns if np.isnan(self.values[0, column])]:
            raise InputError(f"{self.path}: column {wordy[0]} holds no plain numbers")
        return self.values[:, columns]


def _namings(ports: list[Port], metadata: Metadata) -> Iterator[list[_Term]]:
    """The ways in which the model names its inputs."""
    if len(ports) == 1:
        yield [_Term(name, 1) for name in element_names(metadata)]
        yield [_Term(name, None) for name in term_names(metadata)]
    yield [_Term(port.name, port.size) for port in ports]
    yield [_Term(re.sub(r"\.\d+$", "", port.name), port.size) for port in ports]  # torch adds such numbers


def _columns(terms: list[_Term], heading: list[str], joints: list[Words]) -> list[list[int]]:
    """For each term, the columns that bear its name, alone or followed by that of an element."""
    names = [_words(term.name) for term in terms]
    exact = {term.name: index for index, term in enumerate(terms)}
    loose = {name: index for index, name in enumerate(names)}
    elements: list[dict[int, Words]] = [{} for _ in terms]
    for column, cell in enumerate(heading):
        words = _words(_UNIT.sub("", cell))
        starts = (loose.get(words[:length]) for length in range(len(words), 0, -1))
        index = exact.get(cell.strip(), next((index for index in starts if index is not None), None))
        if index is not None:
            element = words[len(names[index]) :]
            if terms[index].size != 1 or element in ((), ("0",)):
                elements[index][column] = element
    return [_in_order(term, joints) for term in elements]


def _in_order(elements: dict[int, Words], joints: list[Words]) -> list[int]:
    """By index, axis or joint. Elements with other names stay in the file's order."""
    if all(word.isdecimal() for element in elements.values() for word in element):
        return sorted(elements, key=lambda column: [int(word) for word in elements[column]])
    for known in (_AXES, joints):
        if set(elements.values()) <= set(known):
            places = {column: known.index(element) for column, element in elements.items()}
            return sorted(places, key=places.__getitem__)
    return list(elements)


def _words(name: str) -> Words:
    """The same for pitch_rate, pitchRate and "Pitch rate"."""
    return tuple(re.findall(r"[^\W\d_]+|\d{1,9}", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
