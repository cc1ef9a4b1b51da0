"""The parts of the simulator: the MuJoCo model, motors, sensors and disturbances."""
