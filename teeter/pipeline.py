"""The main job: every stage in turn."""

from pathlib import Path

from teeter.codegen.parity import check_parity
from teeter.common.checks import Report
from teeter.hil.api import run_hil
from teeter.training.evaluation.api import evaluate
from teeter.training.policy import load_policy
from teeter.training.robot import RobotSource
from teeter.training.robot_image import check_robot_image
from teeter.training.run_folder import RunFolder
from teeter.training.train import train


def run(
    recipe: Path | str | None = None,
    *,
    out: Path | str,
    resume: bool = False,
    seed: int | None = None,
    robot: RobotSource = None,
) -> Report:
    """Train, export, check parity and budget, test the firmware in the loop, and report on the policy."""
    report = train(recipe, out=out, resume=resume, seed=seed, robot=robot)
    folder, policy = RunFolder(Path(out)), load_policy(out)
    report.checks.append(check_parity(policy.program.actor, policy.program.header))
    report.checks.append(check_robot_image(policy))
    report.extend(run_hil(policy, "virtual"))
    report = evaluate(out, out=out, short=True, earlier=report)
    folder.update_manifest(passed=report.passed, checks=report.as_json()["checks"])
    return report
