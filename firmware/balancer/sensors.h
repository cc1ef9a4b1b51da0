/* Starts and reads the sensors, and turns a read that only looks good into a failed one. */
#ifndef TEETER_SENSORS_H
#define TEETER_SENSORS_H

#include "program.h"

/* All zeros is a valid start. */
typedef struct {
    teeter_imu imu;
    uint8_t imu_phase; /* a teeter_imu_phase */
    uint8_t has_counts;
    int32_t last_counts[2];
    uint32_t count_offset[2]; /* hides each jump from the estimator */
    float since_counts_s;
} teeter_sensors;

/* `readings` must still hold the last period's. Returns 0 if a transfer failed. */
int teeter_sensors_read(teeter_sensors *sensors, const teeter_board *board, const teeter_program *program,
                        teeter_readings *readings, teeter_counters *counters);

void teeter_sensors_start_imu(teeter_sensors *sensors, const teeter_board *board,
                              const teeter_program *program);
void teeter_sensors_restart_imu(teeter_sensors *sensors);

#endif
