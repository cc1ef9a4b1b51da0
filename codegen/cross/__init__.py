"""Build C for the chips and run it under QEMU. Only tests, benchmarks and emulated boards need this."""
