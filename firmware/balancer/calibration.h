/* Finds the gyro's bias and the vertical, from a second or two in which the robot is still, in any pose. */
#ifndef TEETER_CALIBRATION_H
#define TEETER_CALIBRATION_H

#include "estimator.h"

/* All zeros begins afresh. Arrays of six are acceleration, then gyro. */
typedef struct {
    float smooth[6], sum[6];
    int32_t first_encoder[2];
    uint32_t samples;
} teeter_calibration;

/* Call after each update of the estimator. Once it has enough, it restarts the estimator and returns 1. */
int teeter_calibrate(teeter_calibration *calibration, const teeter_settings *settings,
                     teeter_estimator *estimator);

#endif
