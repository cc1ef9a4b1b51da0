"""What each system needs before MuJoCo can draw."""

import ctypes.util
import importlib
import os
import shutil
import sys
import sysconfig
import warnings
from typing import NoReturn

import glfw
from mujoco.rendering.classic import gl_context

from teeter.common.errors import InputError

NO_OPENGL = "no OpenGL to draw with; on Linux, install libosmesa6 or set MUJOCO_GL=egl"


class NeedsMjpython(InputError):
    """macOS draws windows only from the main thread, which MuJoCo's own launcher keeps free for that."""


def has_display() -> bool:
    with warnings.catch_warnings(action="ignore"):
        return sys.platform != "linux" or bool(glfw.init())


def prepare_to_render() -> None:
    """Windows and macOS need no display for it."""
    if sys.platform != "linux":
        return
    if "MUJOCO_GL" not in os.environ and ctypes.util.find_library("OSMesa"):
        os.environ["MUJOCO_GL"] = "osmesa"
        # MuJoCo chose its way to draw when it was imported, and has no public way to choose again.
        importlib.reload(gl_context)
    if "MUJOCO_GL" not in os.environ and not has_display():  # MuJoCo survives finding that out only once
        raise InputError(NO_OPENGL)


def restart_under_mjpython() -> NoReturn:
    """Replace this process with the same teeter command."""
    launcher = shutil.which("mjpython", path=sysconfig.get_path("scripts")) or shutil.which("mjpython")
    if not launcher:
        raise InputError("on macOS the viewer needs mjpython, which comes with mujoco but is not on the PATH")
    os.execv(launcher, [launcher, "-m", "teeter", *sys.argv[1:]])
