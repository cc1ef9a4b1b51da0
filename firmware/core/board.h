/* What the robot needs from a board. A port fills this in; docs/porting.md explains each part. */
#ifndef TEETER_BOARD_H
#define TEETER_BOARD_H

#include <stdint.h>

/* Every function gets `context` first, and returns within a few milliseconds whatever happens. */
typedef struct {
    void *context;

    /* Nonzero on success. A read sends the register's number, then a repeated start. */
    int (*i2c_write)(void *context, uint8_t address, const uint8_t *bytes, int count);
    int (*i2c_read)(void *context, uint8_t address, uint8_t first_register, uint8_t *bytes, int count);

    /* Neither waits. A read returns how many bytes it had; a write queues all, or none and returns 0. */
    int (*serial_read)(void *context, uint8_t *bytes, int capacity);
    int (*serial_write)(void *context, const uint8_t *bytes, int count);

    uint8_t platform; /* a teeter_platform */
} teeter_board;

#endif
