"""Helpers for tests."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def unavailable(reason):
    """Skip, except where TEETER_NO_SKIP says that every tool must be there."""
    (pytest.fail if os.environ.get("TEETER_NO_SKIP") else pytest.skip)(reason)


def require_tools(*names):
    if missing := [name for name in names if not shutil.which(name)]:
        unavailable(f"needs {', '.join(missing)}")


def reference_file(name):
    """Other people's models, which live outside the repository."""
    path = Path(os.environ.get("TEETER_REFERENCE", "")) / name
    if "TEETER_REFERENCE" not in os.environ or not path.exists():
        pytest.skip(f"needs {name} in the folder that TEETER_REFERENCE names")
    return path


def run_teeter(*arguments, **options):
    """Run the command as a user does."""
    command = [sys.executable, "-m", "teeter", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, **options)
