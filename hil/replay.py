"""Stream simulated sensor readings, and hold every motor command to a reference that runs onnxruntime."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from teeter.codegen.interface import record_type
from teeter.codegen.reference import Reference
from teeter.common.checks import Check
from teeter.common.progress import progress
from teeter.firmware.batch import Actor, CompiledActor, ControlBatch
from teeter.firmware.protocol import DTYPES, STARTS
from teeter.hil.bench import with_noise
from teeter.hil.link import LinkError
from teeter.hil.rig import Rig
from teeter.training.policy import Policy
from teeter.training.simulator import Simulator
from teeter.training.worlds import draw_worlds, named_ranges

DUTY_TOLERANCE = 1  # count, for an action that lands on the boundary between two
ACTION_TOLERANCE = 1e-4  # a tenth of a count, so that the duty filter cannot hide an error
EPISODES_AT_ONCE = 250
COMMAND_PERIODS = 100


@dataclass
class Agreement:
    steps: int = 0
    driven: int = 0
    mismatches: int = 0
    worst_duty: int = 0
    worst_action: float = 0.0
    first_mismatch: int | None = None


def record_episodes(policy: Policy, steps: int, seed: int) -> Iterator[np.ndarray]:
    """Steps from robots in varied worlds, pushed hard enough that the duty saturates and some fall."""
    robot, program, rng = with_noise(policy.robot), policy.program, np.random.default_rng(seed)
    length = int(np.clip(steps // 16, min(steps, 250), 4000))
    ranges = named_ranges(robot, "usual") | {
        "push": (0.0, 2.0),
        "pushes_per_s": (25 / max(length, 250), 200 / max(length, 250)),
    }
    limits, actor = robot.control.full_stick, CompiledActor(program.header)
    while steps > 0:
        count = min(-(-steps // length), EPISODES_AT_ONCE)
        simulator = Simulator(robot, draw_worlds(robot, ranges, count, rng), seed, fine=False)
        core, episodes = ControlBatch(program.settings, count), np.zeros((count, length), DTYPES["step"])
        episodes["start"][:, 0] = STARTS["armed"]
        for period in range(length):
            if period % COMMAND_PERIODS == 0:
                command = rng.uniform(-1.2, 1.2, (count, 2)) * limits
            simulator.step(core.actuate(actor(core.observe(*simulator.sense(), command))))
            episodes["readings"][:, period] = core.readings
            commanded = episodes["command"][:, period]
            commanded["speed_m_s"], commanded["turn_rad_s"] = command.T
        for episode in episodes:
            yield episode[:steps]
            steps -= length


def reference_actor(policy: Policy) -> tuple[str, Actor]:
    """Integers cannot match onnxruntime to a count. `teeter compile` reports how far they are from it."""
    if (precision := policy.program.actor.precision) != "float32":
        return f"the {precision} actor on this computer", CompiledActor(policy.program.actor.header)
    reference, ports = Reference(policy.program.actor), policy.program.actor.interface

    def act(observations: np.ndarray) -> np.ndarray:
        inputs = np.zeros(len(observations), record_type(ports.inputs))
        inputs[ports.inputs[0].identifier] = observations
        return reference.run(inputs)[ports.outputs[0].identifier]

    return reference.name, act


def compare(
    policy: Policy, actor: Actor, steps: np.ndarray, results: np.ndarray, agreement: Agreement
) -> None:
    """The reference is given the board's past actions. With the physics out of the loop, an actor that sees
    its own output can blow a rounding error up without limit; this way each period is judged on its own."""
    reference = ControlBatch(policy.program.settings, len(steps))
    commands = np.column_stack([steps["command"]["speed_m_s"], steps["command"]["turn_rad_s"]])
    actions = actor(reference.follow(steps["readings"], commands, results["action"]))
    reference.actuate(actions)

    duty_error = np.abs(reference.channels.astype(int) - results["applied"]).max(axis=1)
    action_error = (np.abs(actions - results["action"]) / np.maximum(np.abs(actions), 1)).max(axis=1)
    wrong = (duty_error > DUTY_TOLERANCE) | ~(action_error <= ACTION_TOLERANCE)
    if wrong.any() and agreement.first_mismatch is None:
        agreement.first_mismatch = agreement.steps + int(wrong.argmax())
    agreement.steps += len(steps)
    agreement.driven += int(reference.armed.sum())
    agreement.mismatches += int(wrong.sum())
    agreement.worst_duty = max(agreement.worst_duty, int(duty_error.max()))
    agreement.worst_action = float(np.maximum(agreement.worst_action, action_error.max()))


def check_replay(rig: Rig, policy: Policy, steps: int, seed: int) -> Check:
    found, (reference, actor) = Agreement(), reference_actor(policy)
    with progress("Replay", steps) as update:
        try:
            for episode in record_episodes(policy, steps, seed):
                compare(policy, actor, episode, rig.stream(episode), found)
                update(completed=found.steps)
        except LinkError as error:
            raise LinkError(
                f"{error}; until then, {found.mismatches:,} of {found.steps:,} steps differed"
            ) from None
    errors = f"worst difference {found.worst_duty} in duty counts, {found.worst_action:.1e} in the action"
    if found.mismatches:
        summary = (
            f"{found.mismatches:,} of {found.steps:,} steps differ from {reference}, first at step "
            f"{found.first_mismatch} ({errors}); the board's actor.h does not compute {policy.path.name}"
        )
    else:
        summary = f"{found.steps:,} steps agree with {reference}; {errors}"
    return Check("replay", not found.mismatches, summary, rig.evidence, vars(found))
