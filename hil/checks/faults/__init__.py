"""Faults injected into the loop, each with a stated outcome and deadline."""
