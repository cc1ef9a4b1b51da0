/* Zeroes the motors by working the two I2C pins by hand. It needs no driver, lock, interrupt or scheduler,
 * so it works first thing at boot and inside a crash handler. It can write nothing but zero. */
#ifndef TEETER_EMERGENCY_STOP_H
#define TEETER_EMERGENCY_STOP_H

typedef enum { TEETER_SCL, TEETER_SDA } teeter_pin;

/* Pulls an open-drain pin low or lets it go, waits half a clock (5 us), and returns its actual level. */
typedef int (*teeter_set_pin)(teeter_pin pin, int level);

/* Frees a bus that was left in mid-transfer, then writes. Nonzero if the base took every byte. */
int teeter_emergency_stop(teeter_set_pin set_pin);

#endif
