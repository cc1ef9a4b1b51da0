"""`teeter flash`: check a policy, stop the robot, build and upload."""
