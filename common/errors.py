"""The errors that users see. Each message is one line that names the cause."""


class TeeterError(Exception):
    """The job could not be finished: a gate was missed, a board fell silent, a build broke."""

    exit_status = 1


class InputError(TeeterError):
    """A file, port or setting that the user gave cannot be used."""

    exit_status = 2
