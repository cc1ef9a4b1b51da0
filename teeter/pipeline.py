"""The main job: every stage in turn."""

from pathlib import Path

from teeter.codegen.parity import check_parity
from teeter.common.checks import Report
from teeter.common.outdated import mark_outdated
from teeter.common.report_files import FIGURES, PAGE
from teeter.common.validation import checked
from teeter.hil.checks.run_hil import run_hil
from teeter.training.evaluation.evaluate import evaluate
from teeter.training.learner.train import resolve_training, train
from teeter.training.policy.loading import load_policy
from teeter.training.policy.robot_image import check_robot_image, require_buildable_period
from teeter.training.policy.run_folder import RunFolder
from teeter.training.robot.loading import RobotSource
from teeter.training.task.recipe import Seed


@checked
def run(
    recipe: Path | str | None = None,
    *,
    out: Path | str,
    resume: bool = False,
    seed: Seed | None = None,
    robot: RobotSource = None,
) -> Report:
    """Train, export, check parity and budget, test the firmware in the loop, and report on the policy."""
    folder = RunFolder(Path(out))
    if resume:
        if folder.recipe.exists() and folder.manifest.exists():  # it is a run, even if a damaged one
            mark_outdated(folder.path / PAGE, folder.path / FIGURES)
        folder.withdraw_pass()
    require_buildable_period(resolve_training(recipe, folder, resume, seed, robot)[1])
    report = train(recipe, out=out, resume=resume, seed=seed, robot=robot)
    judged, policy = folder.present_digests(), load_policy(out)
    report.checks += [check_parity(policy.program.actor, policy.program.header), check_robot_image(policy)]
    in_the_loop = run_hil(policy, "virtual")
    in_the_loop.checks = [check for check in in_the_loop.checks if check not in report.checks]
    report.extend(in_the_loop)
    report = evaluate(policy, out=out, short=True, earlier=report)
    folder.store_verdict(report, judged)
    return report
