"""Plan a computation, print it as a C header and write it."""
