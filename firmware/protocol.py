"""The serial protocol, through the board's own C. Messages are NumPy records with the C structs' layouts."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from teeter.common.native import build_library
from teeter.firmware.binding import constant, declare, dtype_of, enum_names, ffi, pointer, read_sources

declare("link/frame.h", "link/identity.h", "parts/board.h")
declare("balancer/messages.h", "balancer/words.h", "balancer/remote.h")

VERSION = constant("TEETER_PROTOCOL_VERSION")
BAUD = constant("TEETER_BAUD")
STEP_WINDOW = constant("TEETER_STEP_WINDOW")
TYPES = enum_names("teeter_message", "TEETER_MESSAGE_")
DTYPES = {name: dtype_of(f"teeter_{name}") for name in TYPES}
FRAME_BYTES = {name: dtype.itemsize + constant("TEETER_FRAME_OVERHEAD") for name, dtype in DTYPES.items()}

IMAGES = enum_names("teeter_image", "TEETER_IMAGE_")
PLATFORMS = enum_names("teeter_platform", "TEETER_PLATFORM_")
STARTS = enum_names("teeter_start", "TEETER_START_")
REQUESTS = enum_names("teeter_request_kind", "TEETER_REQUEST_")
STATES = enum_names("teeter_state", "TEETER_")
EVENTS = enum_names("teeter_event", "TEETER_EVENT_")
LOG_STATES = enum_names("teeter_log_state", "TEETER_LOG_")
INJECTIONS = enum_names("teeter_injection", "TEETER_INJECT_")
BUTTONS = {name: constant(f"TEETER_BUTTON_{name}") for name in "ABC"}

_TYPE_NAMES = list(TYPES)
_SIZES = ffi.new("teeter_message_sizes", [dtype.itemsize for dtype in DTYPES.values()])
_OTHER_VERSION = constant("TEETER_OTHER_VERSION")


class Message(NamedTuple):
    kind: str
    payload: bytes

    @property
    def record(self) -> Any:
        return np.frombuffer(self.payload, DTYPES[self.kind])[0]


@cache
def codec() -> Any:
    sources = read_sources("link/*", "balancer/*.h", "balancer/words.c", "balancer/remote.c")
    return ffi.dlopen(str(build_library(sources)))


def describe(status: np.void) -> dict[str, str]:
    """The title, cause, advice and notice that the robot's screen shows."""
    words, record = ffi.new("teeter_words *"), np.array([status])
    codec().teeter_describe(pointer(record), words)
    return {name: ffi.string(getattr(words, name)).decode() for name, _ in ffi.typeof("teeter_words").fields}


def name_of(names: dict[str, int], value: int) -> str:
    """An enum member's name, in words."""
    return next((name.replace("_", " ") for name in names if names[name] == value), f"unknown ({value})")


def new(kind: str, /, **fields: Any) -> np.ndarray:
    """One message, with the fields that are not named at zero."""
    record = np.zeros(1, DTYPES[kind])
    for name, value in fields.items():
        record[name] = value
    return record


def encode(kind: str, records: np.ndarray) -> bytes:
    """A frame for each record."""
    payloads, size = ffi.from_buffer(records), DTYPES[kind].itemsize
    frames = bytearray(len(payloads) // size * FRAME_BYTES[kind])
    position = ffi.from_buffer("uint8_t[]", frames)
    for start in range(0, len(payloads), size):
        position += codec().teeter_frame_encode(_SIZES, TYPES[kind], payloads + start, position)
    return bytes(frames)


class Parser:
    """Finds messages in a byte stream. `other_version` is set once a sound frame of one has been seen."""

    def __init__(self) -> None:
        self.state = ffi.new("teeter_parser *")
        self.other_version: int | None = None
        self._payload = ffi.buffer(self.state.payload)
        self._parse = codec().teeter_frame_parse

    def feed(self, data: bytes) -> list[Message]:
        messages, state = [], self.state
        start, taken = ffi.from_buffer("uint8_t[]", data), 0
        while taken < len(data):
            taken += self._parse(_SIZES, state, start + taken, len(data) - taken)
            if state.found >= 0:
                kind = _TYPE_NAMES[state.found]
                messages.append(Message(kind, self._payload[: DTYPES[kind].itemsize]))
            elif state.found == _OTHER_VERSION:
                self.other_version = state.version
        return messages
