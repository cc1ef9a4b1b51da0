"""Each command shows progress on a terminal, and Ctrl-C there leaves no process and no broken file."""

import sys

import pytest

from teeter import cli
from waiting.interruption import faults_of
from waiting.jobs import JOBS, SERVING, make_inputs
from waiting.terminal import watch

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pty")

# The input's size, which leaves the command busy for a while, and what the screen must show how many times.
MOMENTS = {
    "compile": (2, "Loading", 1),
    "doctor": (1, "Tip it forward", 1),
    "drive": (1, SERVING, 1),
    "evaluate": (1, "Tuning an LQR", 4),
    "flash": (1, "Compiling", 1),
    "hil": (2, "Closed loop", 3),
    "identify": (1, "Fitting", 2),
    "play": (2, "Rendering", 4),
    "record": (2, "Recording", 4),
    "run": (1, "Loading the learner", 3),
    "study": (1, "Training and testing", 3),
    "train": (1, "Training", 4),
    "validate": (2, "Limited duty, trial 2", 1),
}


@pytest.mark.parametrize("name", cli.teeter.commands)
def test_ctrl_c(name, tmp_path):
    (job,) = (job for job in JOBS if job.name == f"teeter {name}")
    size, text, times = MOMENTS[name]
    for folder in (made := tmp_path / "inputs", work := tmp_path / "work"):
        folder.mkdir()
    make_inputs([job], [size], made)
    seen = job.run(size, made, work, lambda _, screen: screen.count(text) >= times)
    assert seen.pressed_at_s is not None, seen.screen
    assert list(faults_of(seen, work)) == []
    assert ("--resume" in seen.screen) == (name in ("run", "study", "train"))


def test_what_is_left_behind_is_noticed(tmp_path):
    script = """if True:
        import subprocess, time
        subprocess.Popen("trap '' INT HUP; echo ready; exec sleep 60", shell=True)
        open("report.json", "w").write("{")
        time.sleep(60)
    """
    seen = watch([sys.executable, "-c", script], tmp_path, {}, lambda s, screen: "ready" in screen and s > 1)
    faults = " ".join(faults_of(seen, tmp_path))
    assert "a traceback" in faults and "a process: sleep 60" in faults and "report.json" in faults
