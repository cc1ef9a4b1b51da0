"""Choices that MuJoCo needs made before it is imported, or before Python starts."""

import ctypes.util
import os
import shutil
import sys
import sysconfig
from typing import NoReturn

from teeter.common.errors import InputError


class NeedsMjpython(InputError):
    """macOS draws windows only from the main thread, which MuJoCo's own launcher keeps free for that."""


def render_without_display() -> None:
    """Windows and macOS can anyway. Call this before importing MuJoCo."""
    if sys.platform == "linux" and ctypes.util.find_library("OSMesa"):
        os.environ.setdefault("MUJOCO_GL", "osmesa")


def restart_under_mjpython() -> NoReturn:
    """Replace this process with the same teeter command."""
    launcher = shutil.which("mjpython", path=sysconfig.get_path("scripts")) or shutil.which("mjpython")
    if not launcher:
        raise InputError("on macOS the viewer needs mjpython, which comes with mujoco but is not on the PATH")
    os.execv(launcher, [launcher, "-m", "teeter", *sys.argv[1:]])
