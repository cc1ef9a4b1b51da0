"""Take a control policy from simulation to a microcontroller, and prove each step."""
