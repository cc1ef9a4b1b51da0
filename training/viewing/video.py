"""A session as a video file, with no window."""

from collections.abc import Iterator
from pathlib import Path

import av
import mujoco
import numpy as np
from PIL import Image

from teeter.common.errors import InputError
from teeter.common.files import replacing
from teeter.common.progress import progress
from teeter.training.viewing.scene import Scene
from teeter.training.viewing.session import Session

FRAMES_PER_S = {".mp4": 25, ".gif": 20}
GIF_COLOURS = 32
AFTER_FALL_S = 1.0


def write_video(session: Session, path: Path, seconds: float, width: int) -> None:
    """It ends early after a fall. Both sides are made even, as H.264 needs."""
    suffix = path.suffix.lower()
    if suffix not in FRAMES_PER_S:
        raise InputError(f"{path}: a video's name must end in {' or '.join(FRAMES_PER_S)}")
    rate, size = FRAMES_PER_S[suffix], (width // 2 * 2, width * 9 // 32 * 2)
    with replacing(path) as scratch:
        frames = _render(session, max(round(seconds * rate), 1), rate, size)
        if suffix == ".gif":
            _write_gif(frames, scratch, rate)
        else:
            _write_mp4(frames, scratch, rate, size)


def _render(session: Session, count: int, rate: int, size: tuple[int, int]) -> Iterator[np.ndarray]:
    scene, camera = Scene(session), mujoco.MjvCamera()
    scene.model.vis.global_.offwidth, scene.model.vis.global_.offheight = size
    scene.aim(camera)
    try:
        renderer = mujoco.Renderer(scene.model, *reversed(size))
    except (mujoco.FatalError, ImportError):
        raise InputError(
            "no OpenGL to draw with; on Linux, install libosmesa6 or set MUJOCO_GL=egl"
        ) from None
    with renderer, progress("Rendering", count) as show:
        for frame in range(1, count + 1):
            session.advance_to(frame / rate)
            scene.update(camera)
            renderer.update_scene(scene.data, camera)
            scene.decorate(renderer.scene)
            yield renderer.render()
            show(advance=1)
            if session.time_s > session.loop.fell_at_s[0] + AFTER_FALL_S:
                break


def _write_mp4(frames: Iterator[np.ndarray], path: Path, rate: int, size: tuple[int, int]) -> None:
    with path.open("wb") as file, av.open(file, "w", format="mp4") as container:
        stream = container.add_stream("h264", rate)
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        container.mux(stream.encode())


def _write_gif(frames: Iterator[np.ndarray], path: Path, rate: int) -> None:
    first, *rest = (
        Image.fromarray(frame).quantize(GIF_COLOURS, Image.Quantize.FASTOCTREE) for frame in frames
    )
    first.save(path, save_all=True, append_images=rest, duration=1000 // rate, loop=0)
