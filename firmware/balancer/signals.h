/* Everything that an actor may observe. A policy names the signals that it wants, in its own order. */
#ifndef TEETER_SIGNALS_H
#define TEETER_SIGNALS_H

#include "estimator.h"

/* Stored policies refer to these by name, so a name keeps its meaning for ever. */
typedef enum {
    TEETER_SIGNAL_PITCH,
    TEETER_SIGNAL_PITCH_SLOW,
    TEETER_SIGNAL_PITCH_RATE,
    TEETER_SIGNAL_PITCH_RATE_FAST,
    TEETER_SIGNAL_SHAKE,
    TEETER_SIGNAL_SPEED_FAST,
    TEETER_SIGNAL_SPEED_MEDIUM,
    TEETER_SIGNAL_SPEED_SLOW,
    TEETER_SIGNAL_SPEED_COMMAND,
    TEETER_SIGNAL_SPEED_REFERENCE,
    TEETER_SIGNAL_DISTANCE_ERROR,
    TEETER_SIGNAL_DRIVE,
    TEETER_SIGNAL_DRIVE_FAST,
    TEETER_SIGNAL_DRIVE_MEDIUM,
    TEETER_SIGNAL_DRIVE_SLOW,
    TEETER_SIGNAL_YAW_RATE,
    TEETER_SIGNAL_TURN_COMMAND,
    TEETER_SIGNAL_TURN_REFERENCE,
    TEETER_SIGNAL_HEADING_ERROR,
    TEETER_SIGNAL_STEER,
    TEETER_SIGNAL_STEER_MEDIUM,
    TEETER_SIGNAL_GYRO_Y,
    TEETER_SIGNAL_WHEEL_RATE_LEFT,
    TEETER_SIGNAL_WHEEL_RATE_RIGHT,
    TEETER_SIGNAL_TUTORIAL_PITCH,
    TEETER_SIGNAL_TUTORIAL_SPEED_COMMAND,
    TEETER_SIGNAL_TUTORIAL_TURN_COMMAND,
    TEETER_SIGNALS
} teeter_signal;

typedef struct {
    float speed_m_s, turn_rad_s; /* forward, and to the left */
} teeter_command;

/* Forget the past: the robot is where it should be, and the motors have been off. */
void teeter_signals_clear(float *signals);

/* `duty` is the last period's, left and right, in -1..1. */
void teeter_signals_update(float *signals, const teeter_settings *settings, const teeter_estimator *estimator,
                           const teeter_command *command, const float duty[2]);

#endif
