"""Every command and public call, on a small input, the usual one and one ten times that."""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from waiting import inputs
from waiting.terminal import Watched, When, watch

SIZES = ("small", "usual", "tenfold")
SERVING = "Ctrl-C ends"  # a job that says this has got where it was going


@dataclass(frozen=True)
class Job:
    """`text` is a command line or Python. In it, {x} is from `values`, and {inputs} is a folder."""

    name: str
    grows_in: str
    text: str
    values: Sequence[object] = (0, 1, 2)
    needs: Callable[[Path, int], None] | None = None
    may_fail: bool = False  # its checks, on an actor that is hardly trained or on too few worlds
    loops: bool = False  # over many quick calls, so that showing progress is the caller's business

    @property
    def is_command(self) -> bool:
        return self.text.startswith("teeter ")

    def run(self, size: int, made: Path, folder: Path, ctrl_c: When | None = None, *more: str) -> Watched:
        """In `folder`, with a build cache of its own, on the inputs in `made`."""

        def filled(text: str) -> str:
            return text.format(x=self.values[size], inputs=made)

        arguments = ["-m", *shlex.split(filled(self.text)), *more] if self.is_command else []
        variables = {
            "TEETER_CACHE": str(folder / "cache"),
            "PLATFORMIO_CORE_DIR": str(made / "platformio"),
            "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
            "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
        }
        command = [sys.executable, *(arguments or ["-c", f"import teeter\n{filled(self.text)}"])]
        return watch(command, folder, variables, ctrl_c or (lambda _, screen: SERVING in screen))


def _on_policies(name: str, text: str) -> Job:
    return Job(name, "parameters", text.replace("POLICY", "{inputs}/policy-{x}.onnx"), needs=inputs.policy)


def _on_recipes(name: str, grows_in: str, text: str, recipes: str) -> Job:
    text = text.replace("FILE", f"{{inputs}}/{recipes}-{{x}}.toml")
    return Job(name, grows_in, text, needs=inputs.recipes, may_fail=True)


_CONTROLLER = """
controller = teeter.Controller.load(robots={x})
for period in range(2000):
    controller.step([0, 0, 9.81], [0, 0.001 * (period % 3), 0], [0, 0])
assert controller.armed.all()
"""
_GYM = """
import gymnasium, teeter.gym
robots = gymnasium.make_vec("teeter/Balance-v0", {x})
robots.reset(seed=0)
for _ in range(200):
    robots.step(robots.action_space.sample())
"""
_HIL = ("--steps 400 --seconds 1", "--steps 4000 --seconds 10", "--steps 40000 --seconds 100")

JOBS = (
    Job("teeter --help", "", "teeter --help", [None]),
    _on_policies("teeter compile", "teeter compile POLICY --out out --budget 50"),
    _on_policies("teeter compile, int16", "teeter compile POLICY --out out --budget 50 --precision int16"),
    Job(
        "teeter compile, .zip",
        "parameters",
        "teeter compile {inputs}/archive-{x}.zip --out out --budget 50",
        needs=inputs.archive,
    ),
    _on_policies("teeter flash", "teeter flash POLICY --env native"),
    Job("teeter hil", "steps", "teeter hil --port virtual --out out {x}", _HIL),
    Job("teeter hil --faults", "steps", "teeter hil --port virtual --out out --faults {x}", _HIL),
    _on_policies("teeter doctor", "teeter doctor POLICY --port virtual"),
    _on_policies("teeter drive", "teeter drive POLICY"),
    Job("teeter record", "seconds", "teeter record --port virtual --out log.csv --seconds {x}", (3, 30, 300)),
    Job("teeter validate", "trials", "teeter validate --port virtual --out out --trials {x}", (1, 3, 30)),
    Job("teeter identify", "seconds", "teeter identify {inputs}/log-{x}.csv --out out", needs=inputs.log),
    Job("teeter play", "seconds", "teeter play --video tour.mp4 --seconds {x}", (1.5, 15, 150)),
    Job("teeter evaluate", "worlds", "teeter evaluate --out out --worlds {x}", (8, 80, 800), may_fail=True),
    Job(
        "teeter evaluate --short",
        "worlds",
        "teeter evaluate --short --out out --worlds {x}",
        (8, 80, 800),
        may_fail=True,
    ),
    _on_recipes("teeter train", "steps", "teeter train FILE --out out", "steps"),
    _on_recipes("teeter run", "steps", "teeter run FILE --out out", "steps"),
    _on_recipes("teeter study", "runs", "teeter study FILE --out out", "study"),
    _on_policies("compile_model", "teeter.compile_model('POLICY')"),
    _on_policies("compile_to_folder", "teeter.compile_to_folder('POLICY', 'out')"),
    _on_policies("load_policy", "teeter.load_policy('POLICY')"),
    Job("load_robot", "geoms", "teeter.load_robot('{inputs}/robot-{x}.toml')", needs=inputs.robot),
    Job("Controller", "robots", _CONTROLLER, (1, 64, 640), loops=True),
    Job("Gymnasium", "robots", _GYM, (1, 256, 2560), loops=True),
    _on_policies("flash", "teeter.flash('POLICY', environment='bala2_hil', export='out')"),
    Job("run_hil", "steps", "teeter.run_hil(steps=400 * {x}, seconds={x})", (1, 10, 100)),
    _on_policies("doctor", "teeter.doctor('POLICY', port='virtual')"),
    _on_policies("drive", "teeter.drive('POLICY')"),
    Job("record", "seconds", "teeter.record(port='virtual', out='log.csv', seconds={x})", (3, 30, 300)),
    Job("validate", "seconds", "teeter.validate(port='virtual', out='out', seconds={x})", (8, 10, 100)),
    Job("identify", "seconds", "teeter.identify('{inputs}/log-{x}.csv', out='out')", needs=inputs.log),
    Job("play", "seconds", "teeter.play(video='tour.gif', seconds={x})", (1.5, 15, 150)),
    Job("evaluate", "policies", "teeter.evaluate({x}, out='out')", ("short=True", "None", "*[None] * 10")),
    _on_recipes("train", "parameters", "teeter.train('FILE', out='out')", "wide"),
    _on_recipes("run", "parameters", "teeter.run('FILE', out='out')", "wide"),
    _on_recipes("run_study", "steps", "teeter.run_study('FILE', out='out')", "two-runs"),
)


def make_inputs(jobs: Sequence[Job], sizes: Sequence[int], folder: Path) -> None:
    inputs.platformio(folder)
    for make, size in product(dict.fromkeys(job.needs for job in jobs if job.needs), sizes):
        make(folder, size)
