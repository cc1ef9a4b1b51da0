"""The rigid-body mechanics of a balancer in its plane of travel."""

from dataclasses import dataclass

import numpy as np

from teeter.training.identification.motion import Motion
from teeter.training.robot.description import GRAVITY, Robot

COMMON = np.array([0.5, 0.5])
DIFFERENTIAL = np.array([-0.5, 0.5])


@dataclass(frozen=True)
class Body:
    """Masses and the wheels are as described: a log cannot tell a heavy robot from a weak motor."""

    robot: Robot
    com_height: float
    pitch_inertia: float

    @classmethod
    def described(cls, robot: Robot) -> "Body":
        return cls(robot, robot.body.com_height_m, robot.body.inertia[1])

    @property
    def moment(self) -> float:
        return self.robot.body.mass_kg * self.com_height

    @property
    def rolling_inertia(self) -> float:
        """Of the whole robot, as the wheels' rotation feels it."""
        return (self.robot.mass_kg + self.robot.wheels.mass_kg) * self.robot.wheels.radius_m**2

    @property
    def wheel_inertia(self) -> float:
        return self.robot.wheels.mass_kg * self.robot.wheels.radius_m**2 / 2

    @property
    def weight_torque(self) -> float:
        return self.robot.mass_kg * GRAVITY * self.robot.wheels.radius_m

    @property
    def coupling(self) -> float:
        return self.moment * self.robot.wheels.radius_m

    @property
    def axle_inertia(self) -> float:
        return self.pitch_inertia + self.moment * self.com_height

    @property
    def turning_inertia(self) -> float:
        """As each wheel feels it, when the two turn in opposite directions."""
        wheels = self.robot.wheels
        about_vertical = self.robot.body.inertia[2] * 2 * (wheels.radius_m / wheels.track_m) ** 2
        return about_vertical + 3 * self.wheel_inertia

    def torque_on_body(self, forward_force: np.ndarray, pitch_acceleration: np.ndarray) -> np.ndarray:
        """Both motors' torque, from the body's reaction. Gear play, slip and slope do not enter into it."""
        return -self.axle_inertia * pitch_acceleration - self.moment * forward_force

    def torque_on_wheels(self, wheel_acceleration: np.ndarray, pitch_acceleration: np.ndarray) -> np.ndarray:
        """The same torque, from the robot's acceleration along the floor."""
        rolling = wheel_acceleration + pitch_acceleration
        return self.rolling_inertia * rolling + self.coupling * pitch_acceleration


def axle_force(motion: Motion, robot: Robot) -> np.ndarray:
    """What the accelerometer would read in the middle of the axle."""
    place, spin = np.array(robot.imu.position_m), motion.gyro
    return motion.accel - np.cross(motion.rate_of(spin), place) - np.cross(spin, np.cross(spin, place))


def forward_force(motion: Motion, robot: Robot) -> np.ndarray:
    return np.ascontiguousarray(axle_force(motion, robot)[:, 0])
