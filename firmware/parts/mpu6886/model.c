#include "parts/models.h"

enum { ASLEEP = 0x40, RESET_US = 10000, GYRO_START_US = 100000 };

/* Its own reset is over long before the ESP32 has booted. */
static void power_on(teeter_chip *c) { c->registers[0x6B] = ASLEEP | 0x01; }

static void reset(teeter_chip *c) {
    for (int i = 0; i < CHIP_REGISTERS; i++) c->registers[i] = 0;
    power_on(c);
    c->resetting_us = RESET_US;
}

/* One half of the IMU, by its datasheet. */
typedef struct {
    uint8_t data, range, filter; /* registers */
    float counts_per_unit[4];    /* in each range: per g, or per degree a second */
    float unit;                  /* in SI units */
    uint8_t bandwidth_hz[8];     /* for each value of the filter's register; 0 where the simulator's holds */
} sensor;

static const sensor ACCEL = {0x3B, 0x1C, 0x1D, {16384, 8192, 4096, 2048}, 9.81f, {0, 0, 0, 45, 21, 10, 5}};
static const sensor GYRO = {
    0x43, 0x1B, 0x1A, {131, 65.5f, 32.8f, 16.4f}, 0.017453293f, {0, 0, 92, 41, 20, 10, 5}};

/* A robot with another IMU is given this one in the range that comes nearest, by ratio. */
static int nearest_range(const sensor *s, float per_count) {
    const float described = s->unit / per_count;
    int range = 0;
    while (range < 3 && described * described < 0.5f * s->counts_per_unit[range] * s->counts_per_unit[range])
        range++;
    return range;
}

/* The simulator's readings are those of a fast filter at 1 kHz. A slower filter or rate makes them lag. */
static void measure(uint8_t *registers, const sensor *s, const int16_t counts[3], float per_count,
                    float period_s) {
    const int32_t most = registers[0x69] & 0x02 ? 0x7FFF : 0x7F7F;
    const int bandwidth_hz = s->bandwidth_hz[registers[s->filter] & 7], range = nearest_range(s, per_count);
    const float lag_s = 0.0005f * registers[0x19] + (bandwidth_hz ? 0.159f / (float)bandwidth_hz : 0.0f);
    for (int axis = 0; axis < 3; axis++) {
        uint8_t *data = registers + s->data + 2 * axis;
        const int32_t last = (int16_t)(data[0] << 8 | data[1]);
        int32_t value = counts[axis] * (1 << range) / (1 << (registers[s->range] >> 3 & 3));
        value += (int32_t)((float)(last - value) * lag_s / (lag_s + period_s));
        put_big_endian(data, (uint32_t)(value > most ? most : value < -0x8000 ? -0x8000 : value), 2);
    }
}

static void count_down(uint32_t *left_us, uint32_t elapsed_us) {
    *left_us -= *left_us < elapsed_us ? *left_us : elapsed_us;
}

static void advance(teeter_chip *c, const teeter_surroundings *around, uint32_t elapsed_us) {
    count_down(&c->resetting_us, elapsed_us);
    count_down(&c->starting_us, elapsed_us);
    if (around->imu_loses_power) reset(c);
    c->registers[0x75] = around->imu_is_another ? 0x68 : 0x19;
    if (c->registers[0x6B] & ASLEEP) {
        c->starting_us = GYRO_START_US;
    } else if (!around->imu_is_frozen) {
        measure(c->registers, &ACCEL, around->accel, around->accel_per_count, around->period_s);
        if (!c->starting_us)
            measure(c->registers, &GYRO, around->gyro, around->gyro_per_count, around->period_s);
    }
}

static int answers(const teeter_chip *c, const teeter_surroundings *around, int reading) {
    (void)reading;
    return !around->imu_is_silent && !c->resetting_us;
}

static void after_write(teeter_chip *c) {
    if (c->registers[0x6B] & 0x80) reset(c);
}

const teeter_model teeter_mpu6886_model = {
    0x68, 400, advance, answers, .power_on = power_on, .after_write = after_write};
