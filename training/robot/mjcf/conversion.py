"""A description from an MJCF file, the keys that its owner adds, and stated assumptions for the rest."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from teeter.common.errors import InputError
from teeter.common.files import check_file
from teeter.common.progress import console
from teeter.common.toml_files import merged
from teeter.common.validation import validate
from teeter.training.robot.description import SCALE_KEYS, WIRING_KEYS, Robot
from teeter.training.robot.mjcf.geometry import body_table, imu_table, wheels_table
from teeter.training.robot.mjcf.layout import NotABalancer, find_layout
from teeter.training.robot.mjcf.motors import motors_table

MOST_MB = 20
ROTOR_TIME_CONSTANT_S = 0.04  # typical of small gearmotors
DRIVING_SHARE = 0.43  # of the top speed
NEEDED = {
    "stall_torque_n_m": "one actuator on each wheel that drives torque or speed, with a ctrlrange",
    "free_speed_rad_s": "damping on the wheel joints, or a dcmotor",
}


def describe(path: Path, given: dict[str, Any], source: Path, electronics: Robot) -> Robot:
    """`given` overrides the model. What neither says is assumed, and listed on standard error.

    The scales of sensors and motors are assumed to be those of `electronics`.
    """
    model = _compile(path)
    try:
        layout = find_layout(model)
        tables = {"body": body_table(layout), "wheels": wheels_table(layout), "imu": imu_table(layout)}
    except NotABalancer as error:
        raise InputError(f"{path}: not a two-wheeled balancer: {error}") from None
    tables["motors"] = motors_table(layout)
    derived = {name: {key: _plain(value) for key, value in table.items()} for name, table in tables.items()}
    known = merged({"name": path.stem[:100], **derived}, given)

    stand_ins = _stand_ins(derived["body"], electronics)
    robot = validate(Robot, merged(stand_ins, known), source)  # so that a misspelt key is named first
    for key, remedy in NEEDED.items():
        if key not in known["motors"]:
            raise InputError(
                f"{path}: it does not give the motors' {key}; add {remedy}, or set it under [motors] in a "
                "TOML file that names this one as its mjcf"
            )
    if "position_m" in derived["imu"] and "axes" not in known["imu"]:
        raise InputError(f"{path}: the IMU's site is not square to the body; turn it, or set [imu] axes")
    robot = validate(Robot, merged(merged(stand_ins, _to_suit(robot)), known), source)

    assumed = {
        f"{name}.{key}": value
        for name, table in robot.model_dump(mode="json", include=set(stand_ins)).items()
        for key, value in table.items()
        if key not in known.get(name, {})
    }
    if remarks := [*layout.assumptions, *(f"{key} = {value}" for key, value in assumed.items())]:
        console.print(f"Assumed, as {source.name} does not say: {'; '.join(remarks)}.")
    guessed = {*robot.assumed, *assumed}
    if layout.assumptions and "axes" not in given.get("imu", {}):
        guessed.add("imu.axes")  # which were read against a guess at forward or up
    return robot.model_copy(update={"assumed": tuple(k for k in WIRING_KEYS + SCALE_KEYS if k in guessed)})


def _compile(path: Path) -> mujoco.MjModel:
    check_file(path, MOST_MB)
    try:
        return mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{path}: MuJoCo cannot load it: {' '.join(str(error).split()):.300}") from None


def _plain(value: Any) -> Any:
    """Six figures, so that rounding in the model's frames does not show."""
    if isinstance(value, np.ndarray | list):
        return [_plain(item) for item in value]
    return value if isinstance(value, str) else float(f"{round(value, 12):.6g}") + 0.0


def _stand_ins(body: dict[str, Any], electronics: Robot) -> dict[str, Any]:
    """The electronics, wired straight, and the least that is valid for what `_to_suit` replaces."""
    return {
        "wheels": {"counts_per_turn": electronics.wheels.counts_per_turn},
        "motors": electronics.motors.model_dump(include={*NEEDED, "rotor_inertia_kg_m2", "full_duty"}),
        "imu": electronics.imu.model_dump(include={"counts_per_g", "counts_per_deg_s"})
        | {"position_m": [body["com_forward_m"], 0, body["com_height_m"]], "axes": ["+x", "+y", "+z"]},
        "wiring": {f"{part}_channels": [1, 2] for part in ("motor", "encoder")}
        | {f"{part}_signs": [1, 1] for part in ("motor", "encoder")},
        "control": {"max_speed_m_s": 1e-6, "max_turn_rad_s": electronics.control.max_turn_rad_s},
    }


def _to_suit(robot: Robot) -> dict[str, Any]:
    motors, speed = robot.motors, DRIVING_SHARE * robot.top_speed_m_s
    rotor = ROTOR_TIME_CONSTANT_S * motors.stall_torque_n_m / motors.free_speed_rad_s
    turn = min(robot.control.max_turn_rad_s, speed / robot.wheels.track_m)
    return {
        "motors": {"rotor_inertia_kg_m2": float(f"{rotor:.2g}")},
        "control": {"max_speed_m_s": float(f"{speed:.2g}"), "max_turn_rad_s": float(f"{turn:.2g}")},
    }
