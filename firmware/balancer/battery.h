/* Keeps the supply on, and watches the charge. */
#ifndef TEETER_BATTERY_H
#define TEETER_BATTERY_H

#include "program.h"

/* Start with `percent` at TEETER_BATTERY_UNKNOWN, and the rest zero. */
typedef struct {
    float wait_s;
    uint8_t kept_on, percent, charging, empty_readings;
} teeter_battery;

/* Call once a period. */
void teeter_battery_watch(teeter_battery *battery, const teeter_board *board, const teeter_program *program,
                          teeter_counters *counters);

/* Without a power chip, it never is. */
int teeter_battery_is_empty(const teeter_battery *battery);

#endif
