"""Inputs for the jobs, each in three sizes: NAME-0 is small, NAME-1 usual and NAME-2 ten times that."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import tomlkit
from onnx import numpy_helper

import teeter
from teeter.training.policy.loading import SHIPPED
from teeter.training.task.recipe import load_recipe

ROOT = Path(__file__).parents[2]
WIDTHS = (8, 64, 226)  # of two hidden layers: 258, 5,634 and 56,502 parameters


def resized_actor(width: int) -> onnx.ModelProto:
    """The shipped actor with its hidden units repeated, which changes no output, or cut down, which does."""
    model = onnx.load(SHIPPED)
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [node.input[1:] for node in model.graph.node if node.op_type == "Gemm"]
    for index, names in enumerate(layers):
        weights, bias = (numpy_helper.to_array(tensors[name]) for name in names)
        if index > 0:
            units = np.arange(width) % weights.shape[1]
            weights = weights[:, units] / np.bincount(units)[units].astype(np.float32)
        if index < len(layers) - 1:
            units = np.arange(width) % len(bias)
            weights, bias = weights[units], bias[units]
        for name, values in zip(names, (weights, bias), strict=True):
            tensors[name].CopyFrom(numpy_helper.from_array(values, name))
    return model


def policy(folder: Path, size: int) -> None:
    onnx.save(resized_actor(WIDTHS[size]), folder / f"policy-{size}.onnx")


def archive(folder: Path, size: int) -> None:
    from stable_baselines3 import PPO

    learner = PPO("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [WIDTHS[size]] * 2}, seed=0)
    learner.save(folder / f"archive-{size}.zip")


def recipes(folder: Path, size: int) -> None:
    """Two recipes and two studies, which grow in different ways."""
    longer = [
        phase.model_dump(mode="json", exclude_none=True, exclude={"max_steps"}) | {"steps": 10 * phase.steps}
        for phase in load_recipe()[0].phases
    ]
    brief = {"phases": [{"name": "brief", "steps": 100_000, "gate": {"upright": 0}}]}
    two_runs, brief_runs = {"seeds": 1, "sets": ["narrow", "covering"]}, {"steps": 20_000, "trials": 5}
    files = {
        "steps": (brief, {}, {"phases": longer}),
        "wide": (brief, {}, {"actor": {"layers": [240, 168]}}),
        "two-runs": (two_runs | brief_runs, two_runs, two_runs | {"steps": 15_000_000, "trials": 500}),
        "study": (two_runs | brief_runs, {}, {"seeds": 30}),
    }
    for name, tables in files.items():
        (folder / f"{name}-{size}.toml").write_text(tomlkit.dumps(tables[size]), encoding="utf-8")


def log(folder: Path, size: int) -> None:
    teeter.record(port="virtual", out=folder / f"log-{size}.csv", seconds=3 * 10**size, excite=True)


def robot(folder: Path, size: int) -> None:
    """A description, an MJCF model of 10 geoms and one of 100."""
    example, place = ROOT / "examples" / "tall_robot", '<site name="imu"'
    screws = '<geom size="0.002" pos="0 0 0.1" mass="0.0001"/>' * (90 if size == 2 else 0)
    model = (example / "model.xml").read_text(encoding="utf-8").replace(place, screws + place)
    (folder / f"model-{size}.xml").write_text(model, encoding="utf-8")
    text = f'mjcf = "model-{size}.xml"' if size else (example / "robot.toml").read_text(encoding="utf-8")
    (folder / f"robot-{size}.toml").write_text(text, encoding="utf-8")


def platformio(folder: Path) -> None:
    script = ROOT / ".ci" / "offline_platformio.py"
    subprocess.run([sys.executable, script, folder / "platformio"], check=True)
