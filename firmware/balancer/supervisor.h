/* Decides whether the motors may run. It has the last word, whatever the actor asks for. */
#ifndef TEETER_SUPERVISOR_H
#define TEETER_SUPERVISOR_H

#include "wheel_watch.h"

/* The motors run only while ARMED, or while TESTING at the host's request. */
typedef enum {
    TEETER_STARTING,
    TEETER_CALIBRATING,
    TEETER_WAITING,
    TEETER_ARMED,
    TEETER_TESTING,
    TEETER_STOPPED,
    TEETER_FAULT
} teeter_state;

/* Stored logs hold these numbers and the states', so new members go last. */
typedef enum {
    TEETER_EVENT_NONE,
    TEETER_EVENT_IMU_READY,
    TEETER_EVENT_CALIBRATED,
    TEETER_EVENT_UPRIGHT,
    TEETER_EVENT_TIPPED,
    TEETER_EVENT_PICKED_UP,
    TEETER_EVENT_STOP,
    TEETER_EVENT_RESUME,
    TEETER_EVENT_TEST,
    TEETER_EVENT_TEST_ENDED,
    TEETER_EVENT_STALLED,
    TEETER_EVENT_WRONG_IMU,
    TEETER_EVENT_IMU_FAILED,
    TEETER_EVENT_ENCODERS_FAILED,
    TEETER_EVENT_MOTORS_FAILED,
    TEETER_EVENT_BAD_ACTION,
    TEETER_EVENT_OVERRUNS,
    TEETER_EVENT_BATTERY_EMPTY,
    TEETER_EVENT_CRASHED,
    TEETER_EVENT_BOOTED,
    TEETER_EVENT_MISCOUNTED,
    TEETER_EVENTS
} teeter_event;

/* All zeros is a valid start. */
typedef struct {
    uint8_t state;  /* a teeter_state */
    uint8_t reason; /* the teeter_event that led to it */

    /* Kept up to date by the robot. */
    uint8_t imu_starting, uncalibrated, write_failed, overran;
    uint32_t raised; /* a bit for each event, until the next update */

    float imu_trouble_s, encoder_trouble_s, write_trouble_s, overrun_trouble_s;
    float upright_s;
    teeter_wheel_watch wheels;
} teeter_supervisor;

void teeter_supervisor_raise(teeter_supervisor *supervisor, teeter_event event);

void teeter_supervisor_update(teeter_supervisor *supervisor, const teeter_settings *settings,
                              const teeter_estimator *estimator, const teeter_readings *readings,
                              const teeter_drive *drive);

int teeter_supervisor_drives(const teeter_supervisor *supervisor);

#endif
