"""Work with a physical robot, or with the simulated one in its place."""
