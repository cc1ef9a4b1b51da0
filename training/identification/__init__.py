"""Fits the simulator to a log of the real robot."""
