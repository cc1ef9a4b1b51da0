"""What a command may leave behind after Ctrl-C: no process, no broken file, and a way to go on."""

import csv
import json
import signal
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import onnx

from waiting.terminal import Watched

INTERRUPTED = (130, -signal.SIGINT)  # a shell shows both as 130


def _ends_with(ending: bytes) -> Callable[[Path], None]:
    def check(path: Path) -> None:
        if not path.read_bytes().rstrip().endswith(ending):
            raise ValueError("it is cut short")

    return check


def _read_log(path: Path) -> None:
    _, *rows = csv.reader(path.read_text(encoding="utf-8").splitlines())
    np.array(rows, float)


_READERS: dict[str, Callable[[Path], object]] = {
    ".csv": _read_log,
    ".h": lambda path: path.name.startswith("actor") and _ends_with(b"#endif")(path),
    ".html": _ends_with(b"</html>"),
    ".json": lambda path: json.loads(path.read_bytes()),
    ".mp4": lambda path: av.open(path).close(),
    ".onnx": onnx.load,
    ".toml": lambda path: tomllib.loads(path.read_text(encoding="utf-8")),
    ".xml": ElementTree.parse,
}


def faults_of(seen: Watched, folder: Path) -> Iterator[str]:
    if seen.status not in INTERRUPTED:
        yield f"it ended with status {seen.status}"
    if "Traceback" in seen.screen:
        yield f"it showed a traceback: {seen.screen[seen.screen.index('Traceback') :]}"
    yield from (f"it left a process: {process}" for process in seen.left_running)
    for path in folder.rglob("*"):
        try:
            if path.name.startswith(".partial"):
                raise ValueError("it is a scratch file")
            if path.suffix in _READERS:
                _READERS[path.suffix](path)
        except Exception as error:  # each reader fails in its own way
            yield f"it left {path.relative_to(folder)}: {error}"
