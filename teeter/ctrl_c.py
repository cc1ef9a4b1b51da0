"""Make Ctrl-C end a command, wherever it lands."""

import _thread
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from teeter.common.errors import TeeterError


@contextmanager
def reliable_ctrl_c() -> Iterator[None]:
    """Python drops a KeyboardInterrupt in a finaliser, and a library may turn one into its own error."""
    presses: list[int] = []
    handler, hook = signal.getsignal(signal.SIGINT), sys.unraisablehook

    def press(number: int, _: object) -> None:
        presses.append(number)
        raise KeyboardInterrupt

    def press_again(dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            _thread.start_new_thread(_thread.interrupt_main, ())  # from here, it would be dropped again
        else:
            hook(dropped)

    if handler is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, press)
    sys.unraisablehook = press_again
    try:
        yield
    except Exception as error:
        # A TeeterError may say that the motors could not be stopped.
        if presses and not isinstance(error, TeeterError | click.Abort):
            raise click.Abort from error
        raise
    finally:
        signal.signal(signal.SIGINT, handler)
        sys.unraisablehook = hook
