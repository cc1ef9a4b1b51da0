"""Each kind of step as a C function, with the operations that its cost is estimated from."""
