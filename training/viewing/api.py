"""`teeter play`: watch a policy, or replay one of an evaluation's worst worlds."""

import math
from dataclasses import replace
from pathlib import Path

from teeter.common.progress import console
from teeter.training.evaluation.trial import Subject
from teeter.training.evaluation.worst_worlds import load_replay
from teeter.training.policy import load_policy
from teeter.training.viewing.session import Session, tour
from teeter.training.worlds import RangeSet


def play(
    policy: Path | None = None,
    *,
    robot: Path | None = None,
    worlds: RangeSet = "nominal",
    replay: Path | None = None,
    case: int = 1,
    video: Path | None = None,
    seconds: float | None = None,
    width: int = 640,
) -> str:
    """Returns how it went. `case` counts the cases of `replay`, or else the validation worlds of `worlds`."""
    if replay:
        saved = load_replay(replay, case)
        chosen, episodes = load_policy(policy or saved.policy, robot or saved.robot), saved.episodes
        if not policy and chosen.program.digest.hex() != saved.case.digest:
            console.print("The policy or its robot has changed since this case was saved")
    else:
        chosen = load_policy(policy, robot)
        episodes = tour(chosen.robot, worlds, case)
        if not video:  # it stands until it is driven
            episodes = replace(episodes, commands=0 * episodes.commands)
    session = Session(Subject.of(chosen), episodes)
    if video:
        from teeter.training.viewing.video import write_video

        write_video(session, video, seconds or episodes.seconds, width)
    else:
        from teeter.training.viewing.window import show_window

        show_window(session, seconds or math.inf)
    return f"{chosen.name} {session.outcome()}"
