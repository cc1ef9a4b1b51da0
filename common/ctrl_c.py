"""Ctrl-C is noted when it is pressed, and raised when teeter next calls one of its own functions.

Python would raise it at whatever instruction is running. Inside a library, that can leave a lock held or a
thread half started, and an import or a finaliser can swallow it. Teeter's own functions may all raise anyway.
"""

import inspect
import math
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from teeter.common.errors import TeeterError

INSIST_S = 5.0  # a press this long after the first is raised wherever it lands


class _Handler:
    def __init__(self) -> None:
        self.pending = False
        self.waiting = False
        self.advice = ""
        self._first_press_s = math.inf
        self._callers_exception = sys.exception()
        self._callers_tracer = sys.gettrace()

    def __call__(self, *_: object) -> None:
        self._first_press_s = min(self._first_press_s, time.monotonic())
        if self.waiting or time.monotonic() - self._first_press_s >= INSIST_S:
            self.deliver()
        self.pending = True
        sys.settrace(self._on_call)

    def deliver(self) -> None:
        self.pending = False
        sys.settrace(self._callers_tracer)
        interruption = KeyboardInterrupt()
        if self.advice:
            interruption.add_note(self.advice)
        raise interruption

    def _on_call(self, frame: FrameType, *_: object) -> None:
        """Tidying up is left to finish: it stops motors and ends processes."""
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        is_ours = module.startswith("teeter.") and module != __name__
        may_be_tidying = (
            sys.exception() is not self._callers_exception
            or code.co_flags & inspect.CO_GENERATOR
            or code.co_name == "__exit__"
        )
        if is_ours and not may_be_tidying:
            self.deliver()


@contextmanager
def orderly_ctrl_c() -> Iterator[None]:
    """Around a command or a public function. A handler that the caller has set is left alone."""
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, handler := _Handler())
    try:
        yield
    except TeeterError as error:
        handler.advice = str(error)  # it may say that the motors could not be stopped
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if handler.pending:
            handler.deliver()


@contextmanager
def waiting() -> Iterator[None]:
    """Around a wait for a person or a process, during which none of teeter's functions is called."""
    handler = signal.getsignal(signal.SIGINT)
    if not isinstance(handler, _Handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    handler.waiting = True
    try:
        if handler.pending:
            handler.deliver()
        yield
    finally:
        handler.waiting = False
