"""The host's side of the HIL image: steps go out, and each comes back as exactly one result."""

from collections.abc import Callable

import numpy as np

from teeter.common.checks import Check, Evidence
from teeter.firmware import protocol
from teeter.firmware.program import Program
from teeter.firmware.protocol import DTYPES, IMAGES, PLATFORMS, STEP_WINDOW, name_of
from teeter.hil.link import Link, LinkError

EVIDENCE: dict[int, Evidence] = {
    PLATFORMS["host"]: "computed",
    PLATFORMS["emulator"]: "emulated",
    PLATFORMS["chip"]: "measured",
}


def check_identity(identity: np.void, program: Program, image: str) -> Check:
    """Whether the board runs `image`, built from this very policy and robot description."""
    found, wanted = identity["digest"].tobytes().hex(), program.digest.hex()
    remedy = "run teeter flash" + (" --env bala2_hil" if image == "hil" else "") + " with this policy"
    if identity["image"] != IMAGES[image]:
        running = name_of(IMAGES, identity["image"])
        problem = f"the board runs the {running} image, not the {image} image; {remedy}"
    elif found != wanted:
        hashes = f"hash {found[:12]}, not {wanted[:12]}"
        problem = f"the board runs another policy or robot description ({hashes}); {remedy}"
    else:
        problem = ""
    summary = problem or f"protocol version {protocol.VERSION}, policy hash {found[:12]}"
    figures = {"protocol": protocol.VERSION, "board_hash": found, "policy_hash": wanted}
    return Check("handshake", not problem, summary, EVIDENCE.get(identity["platform"], "computed"), figures)


class Rig:
    def __init__(self, link: Link) -> None:
        self.link = link
        self.identity = link.greet()
        self.evidence = EVIDENCE.get(self.identity["platform"], "computed")
        self.worst_cycles = 0
        self.from_robot = bytearray()  # what the robot inside has written to its serial port
        self._sequence = int(self.identity["next_sequence"])

    def stream(self, steps: np.ndarray) -> np.ndarray:
        """The results of any number of steps, sent a window at a time."""
        starts = range(0, len(steps), STEP_WINDOW)
        return self.results([self.exchange(steps[start : start + STEP_WINDOW]) for start in starts])

    def results(self, payloads: list[bytes]) -> np.ndarray:
        """What `exchange` returned, as records."""
        results = np.frombuffer(b"".join(payloads), DTYPES["result"])
        self.worst_cycles = max(self.worst_cycles, int(results["cycles"].max(initial=0)))
        return results

    def exchange(self, steps: np.ndarray, meanwhile: Callable[[], None] | None = None) -> bytes:
        """Number a window of steps, and send them until every one is answered."""
        first, count = self._sequence, len(steps)
        steps["sequence"] = range(first, first + count) if count > 1 else first
        answers: list[bytes] = []
        for message in self.link.insist(
            lambda: protocol.encode("step", steps[len(answers) :]), "result", count, meanwhile
        ):
            if message.kind == "result" and message.record["sequence"] == first + len(answers):
                answers.append(message.payload)
                if len(answers) == count:
                    break
            elif message.kind == "tunnel":
                self.from_robot += message.record["bytes"][: message.record["count"]].tobytes()
            elif message.kind == "identity" and message.record["next_sequence"] < first:
                self._check_for_restart(first)
        self._sequence += count
        return b"".join(answers)

    def to_robot(self, data: bytes) -> None:
        """Write to the serial port of the robot inside, which reads it in the coming steps."""
        size = DTYPES["tunnel"]["bytes"].itemsize
        for start in range(0, len(data), size):
            piece = data[start : start + size]
            tunnel = protocol.new("tunnel", count=len(piece), bytes=list(piece.ljust(size, b"\0")))
            self.link.write(protocol.encode("tunnel", tunnel))

    def _check_for_restart(self, expected: int) -> None:
        """Asked afresh, since the message that raised the doubt may only have been late."""
        if self.link.identify()["next_sequence"] < expected:
            raise LinkError(f"the board on {self.link.name} restarted in mid-run; check its power and cable")
