"""Generated code as three chips' instructions under QEMU, traced to check the compiler's cycle model."""
