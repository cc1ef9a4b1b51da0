"""Build C as ESP32 instructions and run it under QEMU, for the emulated board."""
