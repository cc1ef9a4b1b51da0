"""`teeter flash`, up to the call of PlatformIO."""

import configparser
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from support.policies import linear_actor
from teeter.codegen.compiler import compile_model
from teeter.common.errors import InputError, TeeterError
from teeter.firmware import images, platformio_project
from teeter.firmware.platformio_project import run_platformio, write_project
from teeter.hil import flashing
from teeter.training.policy import load_policy


def test_the_project_has_every_source_that_its_environments_name(policy, tmp_path):
    project = tmp_path / "mön projet"
    write_project(policy.program, project)
    config = configparser.ConfigParser(interpolation=None)
    config.read(project / "platformio.ini")
    assert {"env:bala2", "env:bala2_hil", "env:native"} <= set(config.sections())
    for section in config.values():
        for word in section.get("build_src_filter", "").split():
            assert word.startswith("$") or list((project / "src").glob(word[2:-1])), word
    assert (project / "include/actor.h").read_text() == policy.program.header


def test_writing_again_touches_nothing(policy, tmp_path):
    write_project(policy.program, tmp_path)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    write_project(policy.program, tmp_path)
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_a_ports_edits_survive_and_sources_that_teeter_dropped_go(policy, tmp_path, monkeypatch):
    write_project(policy.program, tmp_path)
    (tmp_path / "src/core/drivers/base.c").write_text("mine")
    (tmp_path / "src/core/drivers/ip5306.c").unlink()
    (tmp_path / "include/actor.h").write_text("old")
    monkeypatch.setattr(platformio_project, "_SOURCES", ["core/**/*.[ch]"])
    write_project(policy.program, tmp_path)
    assert (tmp_path / "src/core/drivers/base.c").read_text() == "mine"
    assert not (tmp_path / "src/core/drivers/ip5306.c").exists() and not (tmp_path / "src/rig/rig.c").exists()
    assert (tmp_path / "include/actor.h").read_text() == policy.program.header


def test_someone_elses_project_is_left_alone(policy, tmp_path):
    (tmp_path / "platformio.ini").write_text("mine")
    with pytest.raises(InputError, match="not a project that teeter wrote"):
        write_project(policy.program, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_the_motors_are_stopped_before_the_build_and_the_upload(policy, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(flashing, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(flashing, "stop_motors", lambda port: calls.append("stop") or True)
    monkeypatch.setattr(flashing, "run_platformio", lambda folder, env, port=None: calls.append((env, port)))
    flashing.flash(policy, port="COM7")
    assert calls == ["stop", ("bala2", None), "stop", ("bala2", "COM7")]


def test_a_bad_port_is_refused_before_anything_is_written(policy, monkeypatch, tmp_path):
    monkeypatch.setattr(flashing, "cache_folder", lambda: tmp_path)
    with pytest.raises(InputError, match="cannot open the port"):
        flashing.flash(policy, port="/no/such/port")
    assert not list(tmp_path.iterdir())


def test_a_robot_with_other_chips_is_not_given_the_bala2s_drivers(policy):
    other = policy.robot.model_copy(
        update={"imu": policy.robot.imu.model_copy(update={"counts_per_g": 1000})}
    )
    with pytest.raises(InputError, match="its own drivers"):
        flashing.flash(load_policy(robot=other), build_only=True)


def test_a_failed_upload_is_reported(monkeypatch, tmp_path):
    monkeypatch.setattr(subprocess, "run", lambda command, **_: subprocess.CompletedProcess(command, 1))
    with pytest.raises(TeeterError, match="could not upload bala2"):
        run_platformio(tmp_path, "bala2", "COM7")


def test_the_virtual_board_links_for_windows(policy, tmp_path):
    sources = images.hil_sources(policy.program)
    for name, text in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (tmp_path / "units").write_text("\n".join(name for name in sources if name.endswith(".c")))
    compiler = [
        sys.executable,
        "-m",
        "ziglang",
        "cc",
        "-target",
        "x86_64-windows-gnu",
        "-std=c99",
        "-O2",
        "-I.",
    ]
    subprocess.run([*compiler, "@units", *images.WINDOWS_FLAGS, "-o", "board.exe"], cwd=tmp_path, check=True)
    assert (tmp_path / "board.exe").read_bytes().startswith(b"MZ")


def test_an_actor_that_fails_parity_or_the_budget_is_not_built(policy, tmp_path):
    other = compile_model(linear_actor(np.ones((2, policy.program.actor.obs_size))))
    with pytest.raises(TeeterError, match="fails its parity check"):
        flashing.flash(replace(policy, program=replace(policy.program, header=other.header)), export=tmp_path)
    hurried = replace(policy, interface=policy.interface.model_copy(update={"period_s": 0.002}))
    with pytest.raises(TeeterError, match="fails its budget check"):
        flashing.flash(hurried, build_only=True)
    assert not list(tmp_path.iterdir())


def test_an_exported_project_is_budgeted_with_its_own_bus(policy, tmp_path):
    def hurried(**control):
        robot = policy.robot.model_copy(update={"control": policy.robot.control.model_copy(update=control)})
        return replace(policy, robot=robot, interface=policy.interface.model_copy(update={"period_s": 0.002}))

    with pytest.raises(TeeterError, match="the BALA2's I2C"):
        flashing.flash(hurried(), export=tmp_path)
    with pytest.raises(TeeterError, match="the BALA2's I2C"):
        flashing.flash(hurried(bus_s=0.0005), build_only=True)
    assert (flashing.flash(hurried(bus_s=0.0005), export=tmp_path) / "include" / "actor.h").exists()
