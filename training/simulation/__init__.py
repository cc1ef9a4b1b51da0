"""Robots in MuJoCo, and trials of a controller on them."""
