"""The errors that users see. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class TeeterError(Exception):
    """The job could not be finished: a gate was missed, a board fell silent, a build broke."""

    exit_status = 1


class InputError(TeeterError):
    """A file, port or setting that the user gave cannot be used."""

    exit_status = 2


@contextmanager
def if_interrupted(advice: str) -> Iterator[None]:
    """What to tell a user who presses Ctrl-C in this block."""
    try:
        yield
    except KeyboardInterrupt as interruption:
        interruption.add_note(advice)
        raise
