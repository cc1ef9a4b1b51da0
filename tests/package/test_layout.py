"""The import directions of docs/architecture.md."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import teeter
from teeter import cli
from waiting.jobs import JOBS

ROOT = Path(__file__).parents[2]
LAYERS = ["common", "codegen", "firmware", "training", "hil"]
TORCH_USERS = ("training/learner/", "codegen/sb3/")


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


def offences(name, source):
    layer = name.split("/")[0]
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for module in imports(source):
        top, second, *_ = [*module.split("."), ""]
        if (
            not top
            or (top == "teeter" and second not in allowed)
            or (top in ("torch", "stable_baselines3") and not name.startswith(TORCH_USERS))
            or (layer == "hil" and module.startswith("teeter.training.learner"))
        ):
            yield f"{name} imports {module}"


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    sources = {path.relative_to(ROOT).as_posix(): path.read_bytes() for path in (ROOT / layer).rglob("*.py")}
    assert sources
    assert [offence for item in sources.items() for offence in offences(*item)] == []


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("codegen/x.py", "def f():\n    from teeter.training import robot"),
        ("firmware/x.py", "import teeter"),
        ("training/x.py", "import torch.nn"),
        ("hil/x.py", "from teeter.training.learner import ppo"),
        ("common/x.py", "from ..hil import link"),
    ],
)
def test_a_planted_import_is_caught(name, source):
    assert list(offences(name, source))


def test_help_loads_nothing_heavy():
    script = "import sys, teeter.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "onnx", "mujoco", "pydantic", "rich", "torch"} & set(loaded.split())


def test_every_public_name_is_timed_and_documented():
    manual = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    assert all(callable(getattr(teeter, name)) and f"`{name}" in manual for name in teeter.__all__)
    calls = set(teeter.__all__) - {"InputError", "Report", "TeeterError"}
    assert {*calls, *(f"teeter {name}" for name in cli.teeter.commands)} <= {job.name for job in JOBS}
