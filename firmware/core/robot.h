/* The whole robot: boot, drivers, control and the serial port. A board calls the tick once a period. */
#ifndef TEETER_ROBOT_H
#define TEETER_ROBOT_H

#include "calibration.h"
#include "drivers.h"
#include "frame.h"
#include "program.h"

typedef struct {
    const teeter_board *board;
    const teeter_program *program;
    teeter_control control;
    teeter_imu imu;
    teeter_calibration calibration;
    teeter_parser parser;
    teeter_sample sample;
    uint8_t imu_ready, calibrated;
} teeter_robot;

/* Its first act is to write zero duty. */
void teeter_robot_start(teeter_robot *robot, const teeter_board *board, const teeter_program *program);

void teeter_robot_tick(teeter_robot *robot);

/* Observe, act and actuate, leaving the outcome in `sample` and `action`. */
void teeter_run_period(teeter_control *control, const teeter_program *program, const teeter_command *command,
                       teeter_sample *sample, float *action);

#endif
