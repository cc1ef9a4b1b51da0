"""The robot's rules for its phone page, for a server on this computer to use."""

import time

import numpy as np

from teeter.firmware import protocol
from teeter.firmware.binding import FOLDER, constant, enum_names, ffi, pointer

PAGE = FOLDER / "drive.html"
LONGEST_POST = constant("TEETER_LONGEST_POST")
_VERDICTS = list(enum_names("teeter_verdict", "TEETER_POST_"))


class Remote:
    def __init__(self, origin: str) -> None:
        self._origin = origin.encode()
        self._state = ffi.new("teeter_remote *")

    def post(self, origin: str, body: bytes, now_s: float | None = None) -> tuple[str, np.void]:
        """The verdict (obey, watch, foreign or malformed), and the request to obey."""
        request = protocol.new("request")
        now_ms = round(1e3 * (time.monotonic() if now_s is None else now_s)) % 2**32
        verdict = protocol.codec().teeter_remote_post(
            self._state, self._origin, origin.encode(), body, len(body), now_ms, pointer(request)
        )
        return _VERDICTS[verdict], request[0]


def reply(status: np.void, is_driver: bool) -> bytes:
    text, record = ffi.new("char[]", constant("TEETER_LONGEST_REPLY")), np.array([status])
    return ffi.buffer(text, protocol.codec().teeter_remote_reply(pointer(record), is_driver, text))[:]
