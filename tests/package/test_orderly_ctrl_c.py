"""A press is heard wherever it lands, and is raised only where that is safe."""

import signal
import sys
import threading
import weakref
from contextlib import suppress

import click
import pytest

from teeter import cli
from teeter.common import ctrl_c
from teeter.common.errors import TeeterError
from teeter.common.json_text import to_json as call_teeter
from teeter.common.validation import checked


@pytest.fixture(autouse=True)
def usual_handler():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def press():
    signal.raise_signal(signal.SIGINT)


def in_an_import_that_swallows_it():
    with suppress(BaseException):
        press()


def in_a_finaliser():
    weakref.finalize(set(), press)


def twice():
    press()
    press()


@pytest.mark.parametrize("library", [press, in_an_import_that_swallows_it, in_a_finaliser, twice])
def test_a_library_finishes_its_call_and_teeter_goes_no_further(library):
    done, tracer = [], sys.gettrace()

    @checked
    def job():
        library()
        done.append("library")
        call_teeter(1)
        done.append("teeter")

    with pytest.raises(KeyboardInterrupt):
        job()
    assert done == ["library"]
    assert sys.gettrace() is tracer


def test_a_lock_is_not_left_held():
    lock = threading.Lock()
    with pytest.raises(KeyboardInterrupt), ctrl_c.orderly_ctrl_c():
        lock.acquire()
        press()
        lock.release()
    assert not lock.locked()


def test_a_second_press_does_not_cut_tidying_short():
    done = []
    with pytest.raises(KeyboardInterrupt), ctrl_c.orderly_ctrl_c():
        try:
            press()
            call_teeter(1)
        finally:
            press()
            done.append(call_teeter(2))
    assert done == ["2"]


def test_a_wait_ends_at_once_and_so_does_anything_for_a_user_who_insists(monkeypatch):
    with pytest.raises(KeyboardInterrupt), ctrl_c.orderly_ctrl_c(), ctrl_c.waiting():
        press()
        pytest.fail("it went on waiting")
    clock = [0]
    monkeypatch.setattr(ctrl_c.time, "monotonic", lambda: clock[0])
    with ctrl_c.orderly_ctrl_c():
        press()
        clock[0] = ctrl_c.INSIST_S
        with pytest.raises(KeyboardInterrupt):
            press()


def fail_to_stop():
    try:
        press()
        call_teeter(1)
    finally:
        raise TeeterError("switch it off")


def press_while_failing_to_stop():
    press()
    raise TeeterError("switch it off")


@pytest.mark.parametrize(
    ("job", "status", "message"),
    [
        (in_an_import_that_swallows_it, 130, "interrupted"),
        (fail_to_stop, 1, "switch it off"),
        (press_while_failing_to_stop, 130, "interrupted; switch it off"),
    ],
)
def test_the_command_ends_with_one_line(job, status, message, monkeypatch, capsys):
    monkeypatch.setitem(cli.teeter.commands, "job", click.Command("job", callback=job))
    with pytest.raises(SystemExit) as ending:
        cli.main(["job"])
    assert (ending.value.code, capsys.readouterr().err.strip()) == (status, f"teeter: {message}")
