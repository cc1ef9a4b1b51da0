"""A simulated robot around the firmware, and a hand to move it."""
