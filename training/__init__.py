"""Robot descriptions, simulation, learning and evaluation."""
