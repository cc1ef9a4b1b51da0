#include "supervisor.h"

#include "maths.h"

#define UPRIGHT_COSINE 0.985f /* 10 degrees */
#define STEADY_RAD_S 1.0f
#define ARMING_S 0.5f
#define BLIND_LIMIT_S 0.018f

void teeter_supervisor_update(teeter_supervisor *v, const teeter_settings *s, const teeter_estimator *e,
                              const teeter_readings *readings, int action_ok) {
    const int upright = e->tilt_cosine > UPRIGHT_COSINE && teeter_abs(e->pitch_rate) < STEADY_RAD_S;
    v->upright_s = upright ? v->upright_s + s->period_s : 0.0f;
    v->blind_s = readings->imu_ok && readings->encoders_ok ? 0.0f : v->blind_s + s->period_s;

    if (!action_ok || v->blind_s > BLIND_LIMIT_S) v->state = TEETER_FAULT;
    else if (v->state == TEETER_ARMED && e->tilt_cosine < s->tip_cosine) v->state = TEETER_WAITING;
    else if (v->state == TEETER_WAITING && v->upright_s >= ARMING_S) v->state = TEETER_ARMED;
}
