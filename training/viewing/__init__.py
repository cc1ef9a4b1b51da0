"""Watch a policy, in a window or as a video."""
