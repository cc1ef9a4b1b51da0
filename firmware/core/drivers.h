/* The BALA2's chips. A robot with other chips replaces the files in drivers/. Nonzero means success. */
#ifndef TEETER_DRIVERS_H
#define TEETER_DRIVERS_H

#include "board.h"
#include "estimator.h"

enum { TEETER_BASE_ADDRESS = 0x3A, TEETER_IMU_ADDRESS = 0x68, TEETER_POWER_ADDRESS = 0x75 };

typedef enum { TEETER_IMU_STARTING, TEETER_IMU_READY, TEETER_IMU_ABSENT, TEETER_IMU_WRONG } teeter_imu_phase;

/* All zeros begins the start-up. */
typedef struct {
    float wait_s;
    uint8_t step;
    uint8_t identity; /* as the chip gave it */
} teeter_imu;

/* Call once a period until the answer is not TEETER_IMU_STARTING. It never waits. */
teeter_imu_phase teeter_imu_start(teeter_imu *imu, const teeter_board *board, const teeter_settings *s);
int teeter_imu_read(const teeter_board *board, int16_t accel[3], int16_t gyro[3]);

int teeter_base_read(const teeter_board *board, int32_t counts[2]);
int teeter_base_drive(const teeter_board *board, const int16_t channels[2]);

/* Keeps the supply from switching itself off at light load. */
int teeter_power_start(const teeter_board *board);
int teeter_power_read(const teeter_board *board, uint8_t *percent, uint8_t *charging);

#endif
