"""The robot description, and its import from other formats."""
