/* The emulated program's link to the outside: file descriptor 0 is QEMU's input and 1 its output. */
#pragma once

int sys_read(int descriptor, void *buffer, unsigned size);
int sys_write(int descriptor, const void *buffer, unsigned size);
