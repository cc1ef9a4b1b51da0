"""What all commands and public functions have in common."""

import json
import os
import subprocess
import sys

import pytest

import teeter
from support import run_teeter
from teeter.common import progress
from teeter.common.files import write_files
from teeter.training.policy.loading import SHIPPED


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        ("run_hil", {"steps": 0}, "steps: .* 1"),
        ("run_hil", {"fault": True}, "fault: Unexpected"),
        ("validate", {"trials": 0}, "trials: .* 1"),
        ("record", {"seconds": float("nan")}, "seconds: .* finite"),
        ("evaluate", {"stage": "train"}, "stage: .*'validation' or 'test'"),
        ("evaluate", {"maps": [("mas", "friction")]}, "did you mean 'mass'"),
        ("doctor", {"precision": "int4"}, "precision: .*'int8'"),
        ("run_study", {"jobs": 0}, "jobs: .* 1"),
        ("run_hil", {"policy": 5}, r"^policy: [^;]* \(got 5\)$"),
        ("evaluate", {"robot": 5}, r"^robot: [^;]* \(got 5\)$"),
        ("compile_to_folder", {"model": SHIPPED, "tolerance": float("inf")}, "tolerance: "),
        ("compile_to_folder", {"model": SHIPPED, "budget": 5}, "budget: Unexpected"),
        ("record", {"untethered": True, "download": True}, "only one"),
        ("train", {"seed": -1}, "^seed: "),
        ("run", {"seed": "first"}, "seed: .* integer"),
    ],
)
def test_a_bad_argument_is_named_before_anything_is_done(function, options, message, tmp_path):
    with pytest.raises(teeter.InputError, match=message):
        getattr(teeter, function)(out=str(tmp_path / "out"), **options)
    assert not list(tmp_path.iterdir())


def test_a_positional_argument_is_named_too(tmp_path):
    with pytest.raises(teeter.InputError, match=r"^policies: "):
        teeter.evaluate(None, 5, out=tmp_path)


def test_a_loaded_robot_serves_as_well_as_its_file():
    assert teeter.run_hil(robot=teeter.load_robot(), steps=10, seconds=1).passed


def test_the_command_line_refuses_what_the_function_does(tmp_path):
    result = run_teeter("validate", "--trials", 0, "--out", tmp_path, "--json")
    assert result.returncode == 2
    assert "trials" in json.loads(result.stdout)["error"]


def test_a_robot_that_computes_in_integers_can_be_recorded(tmp_path):
    report = teeter.record(port="virtual", out=tmp_path / "log.csv", seconds=1, precision="int16")
    assert report.passed
    digest = report["handshake"].figures["board_hash"]
    assert digest == teeter.load_policy(precision="int16").program.digest.hex()
    assert digest != teeter.load_policy().program.digest.hex()


def test_a_pipe_with_a_windows_code_page_takes_any_path(tmp_path):
    command = [sys.executable, "-m", "teeter", "compile", SHIPPED, "--out", tmp_path / "żółć"]
    result = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert result.returncode == 0
    assert (tmp_path / "żółć" / "actor.h").exists()


def test_files_that_belong_together_are_replaced_together(tmp_path):
    write_files({tmp_path / "a": "old", tmp_path / "b": "old"})
    with pytest.raises(OSError):
        write_files({tmp_path / "a": "new", tmp_path / "b" / "under a file": "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_a_log_gets_progress_lines_after_two_seconds_and_ever_more_rarely(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr(progress.console, "get_time", lambda: clock[0])
    with progress.progress("Working", 1000) as update:
        for second in range(1, 1000):
            clock[0] = second
            update(advance=1)
            if second <= 2:
                assert capsys.readouterr().err == ("Working: 0%\n" if second == 2 else "")
    assert 10 < capsys.readouterr().err.count("Working") < 30


def test_compiling_replaces_its_own_headers_and_nobody_elses(tmp_path):
    assert [run_teeter("compile", "shipped", "--out", tmp_path).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "control.h").write_text("my own")
    with pytest.raises(teeter.InputError, match=r"control\.h is not from teeter"):
        teeter.compile_to_folder(SHIPPED, tmp_path, name="control")
    assert (tmp_path / "control.h").read_text() == "my own"
