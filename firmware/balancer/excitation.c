#include "excitation.h"

#define LEG_FALLS 10.0f
#define DITHER_FALLS 0.25f
#define COMMON_DITHER 0.10f
#define OPPOSED_DITHER 0.05f

/* Speed and turn rate in tenths of the largest command, and whether to dither. */
static const int8_t LEGS[][3] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 1},  {3, 0, 1}, {-3, 0, 1}, {0, 0, 1},  {7, 0, 0}, {0, 0, 0}, {-7, 0, 0},
    {0, 0, 1}, {0, 7, 1}, {0, -7, 1}, {1, 0, 0}, {-1, 0, 0}, {0, -2, 0}, {0, 2, 0}, {0, 0, 1},
};

void teeter_excite(teeter_excitation *x, const teeter_settings *s, teeter_command *command) {
    if (!x->periods_left) {
        *x = (teeter_excitation){0};
        return;
    }
    x->periods_left--;
    if ((x->leg_s += s->period_s) > LEG_FALLS * s->fall_time_s) {
        x->leg_s = 0.0f;
        x->leg = (uint8_t)((x->leg + 1u) % (sizeof LEGS / sizeof *LEGS));
    }
    const int8_t *leg = LEGS[x->leg];
    *command = (teeter_command){0.1f * leg[0] * s->max_speed_m_s, 0.1f * leg[1] * s->max_turn_rad_s};
    if ((x->dither_s += s->period_s) > DITHER_FALLS * s->fall_time_s) {
        x->dither_s = 0.0f;
        x->random = x->random * 1664525u + 1013904223u;
        const float common = x->random >> 31 ? COMMON_DITHER : -COMMON_DITHER;
        const float opposed = x->random >> 30 & 1 ? OPPOSED_DITHER : -OPPOSED_DITHER;
        x->dither[TEETER_LEFT] = leg[2] * (common - opposed);
        x->dither[TEETER_RIGHT] = leg[2] * (common + opposed);
    }
}
