"""What the package loads, and what it shows."""

import subprocess
import sys
from pathlib import Path

import teeter
from teeter import cli
from waiting.jobs import JOBS

ROOT = Path(__file__).parents[2]


def test_help_loads_nothing_heavy():
    script = "import sys, teeter.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "onnx", "mujoco", "pydantic", "rich", "torch"} & set(loaded.split())


def test_every_public_name_is_documented():
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert all(callable(getattr(teeter, name)) and f"`{name}" in manual for name in teeter.__all__)


def test_every_command_is_timed():
    assert {f"teeter {name}" for name in cli.teeter.commands} <= {job.name for job in JOBS}
