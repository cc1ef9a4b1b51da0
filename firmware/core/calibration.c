#include "calibration.h"

#include "maths.h"

#define STILL_S 1.0f
#define SMOOTHING 0.1f
#define SETTLING_SAMPLES 20
#define ACCEL_BAND_M_S2 0.15f /* from the mean; turning at 2 degrees a second leaves it */
#define GYRO_BAND_RAD_S 0.03f
#define LARGEST_BIAS_RAD_S 0.35f /* twice the datasheet's limit: more than this is a steady turn */
#define ENCODER_PLAY 2u

static int stays_still(teeter_calibration *c, const teeter_estimator *e) {
    int still = 1;
    c->samples++;
    for (int i = 0; i < 6; i++) {
        const float value = i < 3 ? e->accel[i] : e->gyro[i - 3] + e->gyro_bias[i - 3];
        c->sum[i] += value;
        const float mean = c->sum[i] / (float)c->samples;
        teeter_filter(&c->smooth[i], value, SMOOTHING);
        if (c->samples <= SETTLING_SAMPLES) c->smooth[i] = mean;
        still &= teeter_abs(c->smooth[i] - mean) < (i < 3 ? ACCEL_BAND_M_S2 : GYRO_BAND_RAD_S);
        still &= i < 3 || teeter_abs(mean) < LARGEST_BIAS_RAD_S;
    }
    for (int channel = 0; channel < 2; channel++) {
        if (c->samples == 1) c->first_encoder[channel] = e->last_encoder[channel];
        const uint32_t moved = (uint32_t)e->last_encoder[channel] - (uint32_t)c->first_encoder[channel];
        still &= moved + ENCODER_PLAY <= 2 * ENCODER_PLAY;
    }
    return still;
}

int teeter_calibrate(teeter_calibration *c, const teeter_settings *s, teeter_estimator *e) {
    if (!stays_still(c, e)) *c = (teeter_calibration){0};
    if ((float)c->samples * s->period_s < STILL_S) return 0;

    float up[3], length_squared = 0.0f;
    for (int axis = 0; axis < 3; axis++) {
        up[axis] = c->sum[axis] / ((float)c->samples * TEETER_GRAVITY);
        length_squared += up[axis] * up[axis];
    }
    const int feels_gravity = length_squared > 0.64f && length_squared < 1.44f;
    if (feels_gravity) {
        for (int axis = 0; axis < 3; axis++) e->gyro_bias[axis] = c->sum[3 + axis] / (float)c->samples;
        teeter_estimator_start(e, up, e->last_encoder);
    }
    *c = (teeter_calibration){0};
    return feels_gravity;
}
