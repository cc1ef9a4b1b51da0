"""The MuJoCo model of a robot description, in a quick form for training and a fine one for tests."""

import mujoco

from teeter.training.robot.description import Robot

WHEELS = ("left", "right")
FINE_STEP_S = 0.001
COARSE_STEP_S = 0.005


def substeps(robot: Robot, fine: bool) -> int:
    return max(1, round(robot.control.period_s / (FINE_STEP_S if fine else COARSE_STEP_S)))


def build_model(robot: Robot, fine: bool) -> mujoco.MjModel:
    """Coarse: 5 ms steps and spheres for tyres. Fine: 1 ms steps, cylinders, backlash as a joint, a body
    that lands on the floor and a hand that can hold it."""
    body, radius = robot.body, robot.wheels.radius_m
    step = robot.control.period_s / substeps(robot, fine)
    pairs = "".join(f'<pair name="{name}" geom1="floor" geom2="{name}"/>' for name in WHEELS)
    return mujoco.MjModel.from_xml_string(f"""
<mujoco>
  <option timestep="{step}" tolerance="1e-6">
    <flag island="disable" midphase="disable" actuation="disable" spring="disable"
          warmstart="{"enable" if fine else "disable"}"/>
  </option>
  <size memory="256K"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <pair solref="0.01 1"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="chassis" pos="0 0 {radius}">
      <freejoint/>
      <inertial pos="{body.com_forward_m} 0 {body.com_height_m}" mass="{body.mass_kg}"
                diaginertia="{_numbers(*body.inertia)}"/>
      <geom name="chassis" type="box" size="{_numbers(*(side / 2 for side in body.size_m))}"
            pos="0 0 {body.size_m[2] / 2 - body.underhang_m}" rgba="0.85 0.25 0.2 1"/>
      <site name="imu" pos="{_numbers(*robot.imu.position_m)}" group="4"/>
      {_wheel(robot, "left", 1, fine)}
      {_wheel(robot, "right", -1, fine)}
    </body>
    {'<body name="hand" mocap="true"/>' if fine else ""}
  </worldbody>
  <contact>{pairs}{'<pair geom1="floor" geom2="chassis" friction="0.4 0.4"/>' if fine else ""}</contact>
  <equality>{_HAND if fine else ""}</equality>
  <sensor><accelerometer name="accel" site="imu"/></sensor>
</mujoco>""")


_HAND = '<weld body1="hand" body2="chassis" relpose="0 0 0 1 0 0 0" solimp="0.99 0.999" active="false"/>'


def _wheel(robot: Robot, name: str, side: int, fine: bool) -> str:
    wheels = robot.wheels
    spin = wheels.mass_kg * wheels.radius_m**2 / 2
    tumble = spin / 2 + wheels.mass_kg * wheels.width_m**2 / 12
    # MuJoCo's default softness would let the light wheel sink into the stop and creep through friction.
    stop = 'range="-1 1" solreflimit="0.002 1" solimplimit="0.99 0.999"'
    play = f'<joint name="{name}_play" axis="0 1 0" {stop}/>'
    shape = f'type="cylinder" size="{wheels.radius_m} {wheels.width_m / 2}" zaxis="0 1 0"'
    return f"""
      <body name="{name}" pos="0 {side * wheels.track_m / 2} 0">
        <inertial pos="0 0 0" mass="{wheels.mass_kg}" diaginertia="{tumble} {spin} {tumble}"/>
        <joint name="{name}" axis="0 1 0" armature="{robot.motors.rotor_inertia_kg_m2}" damping="1e-6"
               frictionloss="1e-6" solreffriction="0.01 1" solimpfriction="0.99 0.99"/>
        {play if fine else ""}
        <geom name="{name}" {shape if fine else f'size="{wheels.radius_m}"'} rgba="0.15 0.15 0.17 1"/>
      </body>"""


def _numbers(*values: float) -> str:
    return " ".join(map(str, values))
