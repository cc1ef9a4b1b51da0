"""The robot's phone page, served on loopback for a simulated robot or one on a serial port."""

import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated, Any

from pydantic import Field

from teeter.codegen.targets import Precision
from teeter.common.errors import InputError
from teeter.common.validation import checked
from teeter.firmware import remote
from teeter.firmware.protocol import REQUESTS, STATES, name_of
from teeter.hil.physical.owner import SimulatedOwner
from teeter.hil.physical.session import Session, open_session
from teeter.training.policy import PolicySource, load_policy
from teeter.training.robot import RobotSource

HOST = "127.0.0.1"
WAITING_REQUESTS = 16
_REFUSALS = {"foreign": HTTPStatus.FORBIDDEN, "malformed": HTTPStatus.BAD_REQUEST}


class DriveServer(ThreadingHTTPServer):
    """As on the robot, the web side only queues requests and reads the latest status."""

    def __init__(self, session: Session, http_port: int) -> None:
        try:
            super().__init__((HOST, http_port), _Handler)
        except OSError as error:
            raise InputError(f"cannot serve on port {http_port}: {error.strerror}") from None
        self.url = f"http://{HOST}:{self.server_port}"
        self.rules, self.rules_lock = remote.Remote(self.url), threading.Lock()
        self.requests: queue.Queue[Any] = queue.Queue(WAITING_REQUESTS)
        self.status = session.client.status()
        self._session, self._helping = session, "let go"

    def relay(self) -> None:
        """Pass on what has been posted, and let a few periods go by."""
        client = self._session.client
        for _ in range(self.requests.qsize()):
            request = self.requests.get()
            client.request(list(REQUESTS)[request["kind"]], *request["values"])
        self.status = client.status()
        if isinstance(self._session.owner, SimulatedOwner):
            self._help_up()
        client.pause()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A page that is closed in mid-request is no error."""
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def _help_up(self) -> None:
        wanted = {"armed": "let go", "waiting": "stand", "calibrating": "stand"}
        move = wanted.get(name_of(STATES, self.status["sample"]["state"]), self._helping)
        if move != self._helping:
            self._session.owner.tell(move)
            self._helping = move


class _Handler(BaseHTTPRequestHandler):
    server: DriveServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 10

    def do_GET(self) -> None:
        if self.path != "/":
            return self.send_error(HTTPStatus.NOT_FOUND)
        if f"http://{self.headers['Host']}" != self.server.url:  # such as localhost, which is another origin
            return self._send(HTTPStatus.FOUND, b"", {"Location": self.server.url})
        self._send(
            HTTPStatus.OK, remote.PAGE.read_bytes(), {"Content-Type": "text/html", "X-Frame-Options": "DENY"}
        )

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if self.path != "/command" or length not in map(str, range(remote.LONGEST_POST + 1)):
            return self.send_error(HTTPStatus.BAD_REQUEST)
        body = self.rfile.read(int(length))
        with self.server.rules_lock:
            verdict, request = self.server.rules.post(self.headers.get("Origin", ""), body)
        if verdict in _REFUSALS:
            return self.send_error(_REFUSALS[verdict])
        try:
            if verdict == "obey":
                self.server.requests.put(request, request["kind"] == REQUESTS["stop"], timeout=0.5)
        except queue.Full:
            return self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)
        reply = remote.reply(self.server.status, verdict == "obey")
        self._send(HTTPStatus.OK, reply, {"Content-Type": "application/json"})

    def log_message(self, format: str, *arguments: Any) -> None:
        """Twenty-five posts a second would flood the terminal."""

    def _send(self, status: HTTPStatus, body: bytes, headers: dict[str, str]) -> None:
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def serving(session: Session, http_port: int = 0) -> Iterator[DriveServer]:
    """The caller keeps calling `relay`. Afterwards the command lapses, and the robot stands where it is."""
    session.cancel_planned_log()
    with DriveServer(session, http_port) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@checked
def drive(
    policy: PolicySource = None,
    *,
    port: str = "virtual",
    robot: RobotSource = None,
    precision: Precision = "float32",
    http_port: Annotated[int, Field(ge=0, le=65535)] = 0,
) -> None:
    """Print the page's address, and serve it until interrupted."""
    with (
        open_session(load_policy(policy, robot, precision), port, balancing=True, real_time=True) as session,
        serving(session, http_port) as server,
    ):
        print(f"Open {server.url} to drive. Ctrl-C ends.", flush=True)
        while True:
            server.relay()
