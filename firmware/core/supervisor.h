/* Decides whether the motors may run. */
#ifndef TEETER_SUPERVISOR_H
#define TEETER_SUPERVISOR_H

#include "estimator.h"

typedef enum { TEETER_WAITING, TEETER_ARMED, TEETER_FAULT } teeter_state;

typedef struct {
    uint8_t state; /* a teeter_state */
    float upright_s, blind_s;
} teeter_supervisor;

void teeter_supervisor_update(teeter_supervisor *supervisor, const teeter_settings *settings,
                              const teeter_estimator *estimator, const teeter_readings *readings,
                              int action_ok);

#endif
