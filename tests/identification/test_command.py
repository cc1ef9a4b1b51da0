"""`teeter identify`, as a user runs it."""

import json
import subprocess
import sys

import numpy as np
import pytest

from teeter.common.errors import InputError
from teeter.training.identification.api import identify
from teeter.training.identification.calibrated import spans
from teeter.training.recipe import Worlds, load_recipe
from teeter.training.robot import BALA2, load_robot


def test_from_a_log_to_a_recipe_without_torch(tmp_path, guided):
    out, log = tmp_path / "mon résultat", guided.write(tmp_path / "log.csv")
    command = [sys.executable, "-X", "importtime", "-m", "teeter", "identify", log, "--out", out, "--json"]
    finished = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "scipy" in imported
    assert "torch" not in imported
    result = json.loads(finished.stdout)
    speed = result["parameters"]["free_speed_rad_s"]
    assert speed["low"] < speed["value"] < speed["high"]
    assert json.loads((out / "identification.json").read_bytes())["parameters"] == result["parameters"]
    assert (out / "report.html").read_text("utf-8").count("<svg") == 2

    recipe, robot = load_recipe(out / "recipe.toml")
    assert robot.motors.free_speed_rad_s == speed["value"]
    trained = spans(robot, recipe.ranges_of(robot, Worlds(worlds="usual")))
    for name in "delay_s", "loaded_speed_rad_s", "stall_torque_n_m", "dead_band", "balance_offset_deg":
        assert trained[name][0] <= guided.truth[name] <= trained[name][1], name


def test_the_report_keeps_names_as_text_and_edits_are_never_replaced(tmp_path, ordinary):
    out, robot = tmp_path / "out", tmp_path / "robot.toml"
    robot.write_text(BALA2.read_text("utf-8").replace('"BALA2 Fire"', '"<script>x</script>"'), "utf-8")
    log = ordinary.write(tmp_path / "a & {{b}}.csv")
    report = identify(log, out=out, robot=robot)
    page = (out / "report.html").read_text("utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert "a &amp; {{b}}.csv" in page
    placings = {name: found["placing"] for name, found in report.details["parameters"].items()}
    assert (placings["delay_s"], placings["loaded_speed_rad_s"]) == ("outside", "inside")

    assert identify(log, out=out, robot=robot).details == report.details
    (out / "recipe.toml").write_text("seed = 1")
    for folder in out, tmp_path:
        with pytest.raises(InputError, match="choose another --out"):
            identify(log, out=folder)
    assert (out / "recipe.toml").read_text() == "seed = 1"
    assert load_robot(robot).motors == load_robot().motors


def test_a_log_that_the_model_cannot_explain_fails_and_gives_no_description(tmp_path, ordinary):
    rows = ordinary.rows.copy()
    rows[:, 9:] = np.random.default_rng(0).uniform(-0.5, 0.5, (len(rows) // 20, 1)).repeat(20, axis=0)
    assert identify(ordinary.write(tmp_path / "earlier.csv"), out=tmp_path / "out", robot=BALA2).passed
    report = identify(ordinary.write(tmp_path / "log.csv", rows), out=tmp_path / "out", robot=BALA2)
    assert not report.passed
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"report.html", "identification.json"}


def test_bad_input_writes_nothing(tmp_path, ordinary):
    log = ordinary.write(tmp_path / "log.csv", ordinary.rows[:100])
    with pytest.raises(InputError, match="long"):
        identify(log, out=tmp_path / "out", robot=BALA2)
    with pytest.raises(InputError, match="load_drag"):
        identify(log, out=tmp_path / "out", load_drag=float("nan"))
    assert not (tmp_path / "out").exists()
