"""The robot's rules for its phone page, for a server on this computer to use."""

import secrets
from typing import Any, NamedTuple

import numpy as np

from teeter.firmware import protocol
from teeter.firmware.binding import FOLDER, constant, enum_names, ffi, pointer

PAGE = FOLDER / "balancer" / "drive.html"
LONGEST_POST = constant("TEETER_LONGEST_POST")
_VERDICTS = list(enum_names("teeter_verdict", "TEETER_POST_"))
_REQUESTS = list(protocol.REQUESTS)


class Answer(NamedTuple):
    verdict: str  # answered, foreign or malformed
    json: bytes
    request: str  # to pass on to the robot; "status" changes nothing
    values: tuple[float, ...]
    number: int


class Remote:
    def __init__(self, origin: str, simulated: bool = False, clock_offset_ms: int | None = None) -> None:
        self._origin = ffi.new("char[]", origin.encode())
        self._state = ffi.new("teeter_remote *")
        offset = secrets.randbits(32) if clock_offset_ms is None else clock_offset_ms
        protocol.codec().teeter_remote_start(self._state, self._origin, offset, simulated)

    def post(self, origin: str, body: bytes, clock_ms: int, status: Any) -> Answer:
        answer, record = ffi.new("teeter_answer *"), np.array([status])
        verdict = protocol.codec().teeter_remote_post(
            self._state, origin.encode(), body, len(body), clock_ms % 2**32, pointer(record), answer
        )
        json, request = ffi.buffer(answer.json, answer.length)[:], answer.request
        return Answer(
            _VERDICTS[verdict], json, _REQUESTS[request.kind], tuple(request.values), request.number
        )
