"""From a log to estimates, with a score on the part that the fit did not see."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from teeter.common.errors import InputError
from teeter.training.identification.activities import find_stages
from teeter.training.identification.comparisons import compare
from teeter.training.identification.equations import Equations, Unknowns
from teeter.training.identification.fit import Fitter
from teeter.training.identification.log import Log
from teeter.training.identification.motion import motion_of
from teeter.training.identification.plausibility import check_agreement, check_units
from teeter.training.identification.quantities import CREEPING, QUANTITIES, Estimate
from teeter.training.identification.replay import Replay, replay, share_explained, stretches
from teeter.training.identification.scales import check_scales
from teeter.training.identification.sensors import estimate_sensors
from teeter.training.robot.description import Robot
from teeter.training.worlds import named_ranges

HELD_TOGETHER = 5  # stretches; one such group in four is left out
FEWEST_STRETCHES = 2 * HELD_TOGETHER
# With no wheels-up stretch, the free speed is put no further than this above the loaded speed. That keeps it
# within 10% for the widest span of drags that begins at none.
MOST_ASSUMED_DRAG = 0.06
POSSIBLE_DRAG = 0.3  # whatever the description says, as that may itself have been assumed
GIVEN_DRAG = 0.04  # half the interval of a drag that an earlier log has shown
CREEP = 0.06  # of the described free speed
LEAST_EXPLAINED = 0.7


@dataclass(frozen=True)
class Findings:
    """`fitted`, `described` and `duty_explained` are of the rows in `held_out`."""

    estimates: dict[str, Estimate]
    equations: Equations
    held_out: np.ndarray
    fitted: Replay
    described: Replay
    duty_explained: Estimate
    notes: list[str]

    @property
    def holds(self) -> bool:
        """By the low ends of the scores, so that a few lucky stretches are not enough."""
        return min(self.fitted.explained.low, self.duty_explained.low) >= LEAST_EXPLAINED

    @property
    def undetermined(self) -> list[str]:
        return [
            name
            for name, found in self.estimates.items()
            if not (self.holds and QUANTITIES[name].is_determined(found))
        ]


def examine(
    log: Log, robot: Robot, load_drag: float | None = None, advance: Callable[[], None] = lambda: None
) -> Findings:
    """`advance` is called fit.ROUNDS times."""
    check_units(log)
    motion = motion_of(log, robot)
    check_agreement(log, motion, robot)
    equations = Equations(motion, find_stages(motion, robot), robot)
    doubts = check_scales(log, compare(motion, equations.stages.balancing, robot), robot)
    usable = stretches(equations)
    if len(usable) < FEWEST_STRETCHES:
        raise InputError(
            f"{log.path}: the robot balances, or runs its wheels in the air, for only "
            f"{usable.size * motion.period:.1f} s between gaps and falls; it needs "
            f"{FEWEST_STRETCHES * usable.shape[1] * motion.period:.1f} s, with accel_z near +9.81 upright"
        )
    held = usable[np.arange(len(usable)) // HELD_TOGETHER % 4 == 1]
    held_out = np.isin(np.arange(len(motion.clock)), held)

    fitter = Fitter(equations, advance)
    partial = fitter.solve(~held_out)
    fit = fitter.solve_with_intervals()
    creeping = _creeping(equations)
    found = {
        name: quantity.widened(
            getattr(fit.value, name), math.hypot(getattr(fit.spread, name), creeping * CREEPING.get(name, 0))
        )
        for name, quantity in QUANTITIES.items()
        if name in Unknowns._fields
    }
    notes = [*log.notes, *motion.notes, *doubts.notes]
    if fit.value.delay_s + math.hypot(fit.spread.delay_s, QUANTITIES["delay_s"].allowance) < 0:
        notes.append(
            f"The wheels answer {-fit.value.delay_s * 1e3:.2g} ms before the duty that is logged, so the "
            "delay is unknown. Log each duty in the row of the readings that it was computed from."
        )
    found["delay_s"] = _with_skipped_rows(found["delay_s"], equations, notes)
    found |= _speeds(found, equations, load_drag, notes) | estimate_sensors(log, equations)
    found = doubts.applied(found)
    return Findings(
        {name: Estimate(*map(float, found[name])) for name in QUANTITIES},
        equations,
        held_out,
        replay(equations, partial, held),
        replay(equations, Unknowns.described(robot), held),
        share_explained(*(values[held] for values in equations.duty_errors(partial))),
        notes,
    )


def _creeping(equations: Equations) -> float:
    """1 if the wheels hardly pass CREEP, and towards 0 as they go faster; on the floor, if they touch it."""
    floor, lifted = equations.stages
    fast = np.percentile(np.abs(equations.shares[floor if floor.any() else lifted]), 90)
    return float(CREEP / max(fast, CREEP)) ** 2


def _with_skipped_rows(delay: Estimate, equations: Equations, notes: list[str]) -> Estimate:
    """The fit holds each duty until the next row. If the controller ran in between, the delay is longer."""
    period, control_period = equations.motion.period, equations.robot.control.period_s
    if period < 1.1 * control_period:
        return delay
    notes.append(
        f"The log has a row every {period * 1e3:.3g} ms, but control.period_s is {control_period:g}."
    )
    if not equations.may_skip_steps:
        return delay
    most = (period - control_period) / 2
    notes[-1] += (
        f" If it skips control steps, the delay is {most * 1e3:.2g} ms longer; the interval has both cases."
    )
    return Estimate(delay.value + most / 2, delay.low, delay.high + most)


def _speeds(
    found: dict[str, Estimate], equations: Equations, known_drag: float | None, notes: list[str]
) -> dict[str, Estimate]:
    """Drag under load looks just like back-EMF, so each of the two speeds needs its own stage of the log."""
    free, loaded, motors = found["free_speed_rad_s"], found["loaded_speed_rad_s"], equations.robot.motors
    free_width, loaded_width = (math.log(speed.high / speed.low) / 2 for speed in (free, loaded))
    most = max(named_ranges(equations.robot, "usual")["load_drag"][1], POSSIBLE_DRAG)
    if max(free_width, loaded_width) < most:
        if known_drag is not None:
            notes.append("This log shows the drag itself, so --load-drag is not used.")
        ratio, width = free.value / loaded.value, math.hypot(free_width, loaded_width)
        return {"load_drag": QUANTITIES["load_drag"].widened(ratio - 1, ratio * math.expm1(width))}
    if known_drag is not None:
        drag = QUANTITIES["load_drag"].widened(known_drag, GIVEN_DRAG)
    elif free_width < loaded_width:
        drag = Estimate(motors.load_drag, 0, most)
    else:
        nearest = np.clip(
            motors.free_speed_rad_s / loaded.value - 1, 0, min(motors.load_drag, MOST_ASSUMED_DRAG)
        )
        drag = Estimate(nearest, 0, most)
        notes.append(
            f"The wheels are never in the air, so the free speed shown assumes a load_drag of {nearest:.2f}, "
            f"and its interval allows 0 to {most:.2g}. Training uses the loaded speed."
        )
    if free_width < loaded_width:
        loaded = Estimate(
            free.value / (1 + drag.value), free.low / (1 + drag.high), free.high / (1 + drag.low)
        )
    else:
        free = Estimate(*np.multiply(loaded, np.add(1, drag)))
    return {"free_speed_rad_s": free, "loaded_speed_rad_s": loaded, "load_drag": drag}
