/* What each kind of part does. Values are raw, in its own axes and channels. Nonzero means success. */
#ifndef TEETER_DRIVERS_H
#define TEETER_DRIVERS_H

#include "board.h"
#include "emergency_stop.h"

/* Leave it zero for a part that is not on the I2C bus. */
typedef struct {
    uint8_t address;
    uint32_t hertz;
} teeter_i2c_device;

typedef enum { TEETER_IMU_STARTING, TEETER_IMU_READY, TEETER_IMU_ABSENT, TEETER_IMU_WRONG } teeter_imu_phase;

/* All zeros begins the start-up. */
typedef struct {
    float wait_s;
    uint8_t step;
    uint8_t identity; /* as the chip gave it */
} teeter_imu;

typedef struct {
    teeter_i2c_device device;
    /* Call once a period until the answer is not TEETER_IMU_STARTING. It never waits. Scales are in SI. */
    teeter_imu_phase (*start)(teeter_imu *imu, const teeter_board *board, float period_s,
                              float accel_per_count, float gyro_per_count);
    int (*read)(const teeter_board *board, int16_t accel[3], int16_t gyro[3]);
} teeter_imu_driver;

typedef struct {
    teeter_i2c_device device;
    int (*drive)(const teeter_board *board, const int16_t channels[2]);
    /* Also runs first thing at boot. It may use no lock, interrupt, heap or scheduler. */
    int (*stop_after_crash)(teeter_set_pin set_pin);
} teeter_motors_driver;

typedef struct {
    teeter_i2c_device device;
    int (*read)(const teeter_board *board, int32_t counts[2]);
} teeter_encoders_driver;

typedef struct {
    teeter_i2c_device device;
    int (*start)(const teeter_board *board); /* keeps the supply from switching itself off at light load */
    int (*read)(const teeter_board *board, uint8_t *percent, uint8_t *charging);
} teeter_power_driver;

/* The folder parts/NAME defines teeter_NAME_MEMBER for each member that it can fill. */
typedef struct {
    const teeter_imu_driver *imu;
    const teeter_motors_driver *motors;
    const teeter_encoders_driver *encoders;
    const teeter_power_driver *power;
} teeter_parts;

#endif
