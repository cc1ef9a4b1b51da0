"""Derives a robot description from the user's own MuJoCo model."""
