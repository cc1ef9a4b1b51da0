"""`teeter play`: watch a policy, or replay one of an evaluation's worst worlds."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from teeter.codegen.targets import Precision
from teeter.common import defaults
from teeter.common.defaults import RangeSet
from teeter.common.progress import console
from teeter.common.validation import checked
from teeter.training.evaluation.worst_worlds import Case, Replay, load_replay
from teeter.training.policy.loading import Policy, PolicySource, load_policy
from teeter.training.robot.loading import RobotSource
from teeter.training.simulation.trial import run_episodes
from teeter.training.viewing.ride import Ride, tour


@checked
def play(
    policy: PolicySource = None,
    *,
    robot: RobotSource = None,
    precision: Precision = defaults.PRECISION,
    worlds: RangeSet = defaults.PLAY_WORLDS,
    replay: Path | str | None = None,
    case: Annotated[int, Field(ge=1, le=100_000)] = defaults.PLAY_CASE,
    video: Path | str | None = None,
    seconds: Annotated[float, Field(ge=0.1, le=600)] | None = None,
    width: Annotated[int, Field(ge=64, le=1920)] = defaults.VIDEO_WIDTH,
) -> str:
    """Returns how it went. `case` counts the cases of `replay`, or else the validation worlds of `worlds`."""
    if replay:
        saved = load_replay(Path(replay), case)
        robot = robot or (None if isinstance(policy, Policy) else saved.robot)
        chosen = load_policy(policy or saved.policy, robot, precision)
        episodes = saved.episodes
        if not policy and not _ends_as_saved(chosen, saved):
            console.print("The policy or its robot has changed since this case was saved")
    else:
        chosen = load_policy(policy, robot, precision)
        episodes = tour(chosen.robot, worlds, case)
        if not video:  # it stands until it is driven
            episodes = replace(episodes, commands=0 * episodes.commands)
    ride = Ride(chosen.subject(), episodes)
    if video:
        from teeter.training.viewing.video import write_video

        write_video(ride, Path(video), seconds or episodes.seconds, width)
    else:
        from teeter.training.viewing.window import show_window

        show_window(ride, seconds or math.inf)
    return f"{chosen.name} {ride.outcome()}"


def _ends_as_saved(policy: Policy, saved: Replay) -> bool:
    """The digest alone cannot tell, as each version of teeter writes its own header for a policy."""
    if policy.program.digest.hex() == saved.case.digest:
        return True
    outcome = run_episodes(policy.subject(), saved.episodes)
    return Case.of(saved.episodes, outcome, saved.case.drawn_from).fell_at_s == saved.case.fell_at_s
