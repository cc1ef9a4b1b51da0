"""What is taken for a policy, and which runs are refused."""

import itertools
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import teeter
from support import reference_file
from support.policies import TUTORIAL_GAINS, linear_actor, stored_run
from teeter.common.toml_files import to_toml
from teeter.firmware.batch import CompiledActor
from teeter.training.policy.loading import model_of
from teeter.training.policy.tutorial_actor import unlike_the_tutorials


def taken(weights):
    return not unlike_the_tutorials(lambda observations: observations @ weights.T, weights.shape[1])


@pytest.mark.parametrize("inputs", [4, 6])
def test_only_the_tutorials_order_signs_and_units_are_taken(inputs):
    gains = TUTORIAL_GAINS[:, :inputs]
    orders = [order for order in itertools.permutations(range(inputs)) if taken(gains[:, order])]
    assert orders == [tuple(range(inputs))]
    assert not any(taken(gains * (1 - 2 * flipped)) for flipped in np.eye(inputs))
    assert not taken(gains[::-1])
    degrees, metres = np.radians([1, 1, 0, 0, 0, 0]), np.array([0, 0, 1, 1, 0, 0]) / 0.0225
    assert not any(taken(gains * np.where(unit, unit, 1)[:inputs]) for unit in (degrees, metres))
    assert not any(map(taken, np.random.default_rng(0).normal(size=(500, 2, inputs))))


@pytest.mark.parametrize("name", ["nominal", "randomized", "drive"])
def test_a_published_actor_with_one_input_negated_or_in_another_unit_is_not_taken(name):
    compiled = teeter.compile_model(reference_file(f"baselines/tutorial_{name}.onnx"))
    actor, inputs = CompiledActor(compiled.header), compiled.obs_size

    def is_taken(scales):
        return not unlike_the_tutorials(lambda observations: actor(observations * scales), inputs)

    assert is_taken(1)
    for one, factor in itertools.product(np.eye(inputs), (-1, 0, 57.3, 1 / 57.3, 9.55, 1 / 9.55)):
        assert not is_taken(np.where(one, factor, 1)), (one, factor)


def test_teeter_says_what_it_takes_a_bare_file_for(tmp_path, capsys):
    for name, gains in {"like": TUTORIAL_GAINS, "unlike": -TUTORIAL_GAINS}.items():
        (tmp_path / name).write_bytes(linear_actor(gains, described=False).SerializeToString())
    assert teeter.load_policy(tmp_path / "like").interface.observations[0] == "tutorial_pitch"
    assert "behaves as a tutorial actor" in capsys.readouterr().err
    with pytest.raises(teeter.InputError, match="does not drive both wheels under a lean"):
        teeter.load_policy(tmp_path / "unlike")


def test_published_actors_are_told_apart():
    assert teeter.load_policy(reference_file("baselines/tutorial_nominal.onnx")).trained_for is None
    for name in ("cases/models/lqr4", "cases/models/motor", "baselines/workshop_bala_c"):
        with pytest.raises(teeter.InputError, match="not a tutorial actor"):
            teeter.load_policy(reference_file(f"{name}.onnx"))


@pytest.fixture(params=["digests", "no digests"])
def run(request, tmp_path):
    run = stored_run(tmp_path / "run")
    if request.param == "no digests":  # as 0.1.0 wrote it
        run.manifest.write_text(json.dumps({"format": 1, "finished": True, "phases": [{}]}))
    return run


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["actor.onnx"], "actor.onnx has been replaced.*phase-1.onnx"),
        (["actor.onnx", "actor.h"], "actor.onnx has been replaced"),
        (["actor.h"], "actor.h is stale.*fails parity"),
        (["robot.toml"], r"edited since training \(name\)"),
    ],
)
def test_a_file_from_another_run_is_noticed(run, tmp_path, names, message):
    renamed = teeter.load_robot().model_copy(update={"name": "another"})
    other = stored_run(tmp_path / "other", renamed, gain=1.01)
    for name in names:
        (run.path / name).write_bytes((other.path / name).read_bytes())
    for use in (teeter.Controller.load, model_of, lambda path: teeter.load_policy(path, precision="int16")):
        with pytest.raises(teeter.InputError, match=message):
            use(run.path)
    if names != ["actor.h"]:
        with pytest.raises(teeter.InputError, match=message):
            model_of(run.path, out=run.path)


def test_a_header_may_be_edited_if_it_computes_the_same(run):
    run.header.write_text(edited := "/* mine */\n" + run.header.read_text())
    assert teeter.load_policy(run.path).program.header == edited
    run.header.write_text(edited + "not C")
    with pytest.raises(teeter.InputError, match=r"wrongly edited.*C compiler failed"):
        teeter.load_policy(run.path)
    assert model_of(run.path, out=run.path) == run.model  # which is the cure


def test_a_run_of_the_first_release_opens():
    folder = reference_file("released/0.1.0/run")
    assert teeter.load_policy(folder).program.header == (folder / "actor.h").read_text()


def test_a_first_release_run_with_no_checkpoints_is_still_held_to_its_verdict(tmp_path, capsys):
    folder, run = reference_file("released/0.1.0/run"), tmp_path / "run"
    shutil.copytree(folder, run, ignore=shutil.ignore_patterns("checkpoints"), copy_function=shutil.copyfile)
    teeter.load_policy(run)
    assert "verdict" not in capsys.readouterr().err
    shutil.copyfile(folder / "checkpoints" / "phase-1.onnx", run / "actor.onnx")
    (run / "actor.h").write_text(teeter.compile_model(run / "actor.onnx").header)
    teeter.load_policy(run)
    assert "its verdict does not hold" in capsys.readouterr().err


def test_a_data_sheets_rounded_scale_is_taken(tmp_path):
    text = to_toml(teeter.load_robot())
    (tmp_path / "robot.toml").write_text(text.replace("counts_per_g = 4096.0", "counts_per_g = 16393"))
    assert teeter.load_robot(tmp_path / "robot.toml").imu.counts_per_g == 16393


def test_onnxruntime_leaves_nothing_in_a_clean_home(tmp_path):
    """With its telemetry on, it stores a device identifier there. Workers inherit the setting."""
    worker = "import os, onnxruntime; assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'"
    script = f"""if True:
        import os, subprocess, sys, teeter
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
        teeter.compile_to_folder(sys.argv[1], sys.argv[2])
        subprocess.run([sys.executable, "-c", {worker!r}], check=True)
    """
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_"))}
    (home := tmp_path / "home").mkdir()
    arguments = [stored_run(tmp_path / "run").model, tmp_path / "out"]
    subprocess.run([sys.executable, "-c", script, *arguments], env=kept | {"HOME": str(home)}, check=True)
    assert list(home.rglob("*")) == []
