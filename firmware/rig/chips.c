/* Numbers are written out here, not shared with the drivers, so that a slip in one shows against the other.
 */
#include "chips.h"

enum { BASE = 0x3A, IMU = 0x68, POWER = 0x75 };
enum { ASLEEP = 0x40, RESET_US = 10000, GYRO_START_US = 100000 };

static int injected(const teeter_chips *c, int injection) { return c->step->injections & injection; }

static void put_big_endian(uint8_t *registers, uint32_t value, int size) {
    for (int i = 0; i < size; i++) registers[i] = (uint8_t)(value >> 8 * (size - 1 - i));
}

static void reset_imu(teeter_chips *c) {
    for (int i = 0; i < CHIP_REGISTERS; i++) c->imu[i] = 0;
    c->imu[0x6B] = ASLEEP | 0x01;
    c->imu_resetting_us = RESET_US;
}

void teeter_chips_power_on(teeter_chips *c) {
    for (int i = 0; i < CHIP_REGISTERS; i++) c->base[i] = c->power[i] = 0;
    c->power[0x00] = 0x35; /* as M5Stack's library leaves it: the output goes off at light load */
    c->bus_stuck = 0;
    reset_imu(c);
    c->imu_resetting_us = 0; /* over long before the ESP32 has booted */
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
static void measure(teeter_chips *c, const sensor *s, const int16_t counts[3], float per_count) {
    const int32_t most = c->imu[0x69] & 0x02 ? 0x7FFF : 0x7F7F;
    const int bandwidth_hz = s->bandwidth_hz[c->imu[s->filter] & 7], range = nearest_range(s, per_count);
    const float lag_s = 0.0005f * c->imu[0x19] + (bandwidth_hz ? 0.159f / (float)bandwidth_hz : 0.0f);
    for (int axis = 0; axis < 3; axis++) {
        uint8_t *data = c->imu + s->data + 2 * axis;
        const int32_t last = (int16_t)(data[0] << 8 | data[1]);
        int32_t value = counts[axis] * (1 << range) / (1 << (c->imu[s->range] >> 3 & 3));
        value += (int32_t)((float)(last - value) * lag_s / (lag_s + c->described->period_s));
        put_big_endian(data, (uint32_t)(value > most ? most : value < -0x8000 ? -0x8000 : value), 2);
    }
}

static void count_down(uint32_t *left_us, uint32_t elapsed_us) {
    *left_us -= *left_us < elapsed_us ? *left_us : elapsed_us;
}

void teeter_chips_advance(teeter_chips *c, uint32_t elapsed_us) {
    const teeter_readings *world = &c->step->readings;
    count_down(&c->imu_resetting_us, elapsed_us);
    count_down(&c->gyro_starting_us, elapsed_us);
    if (injected(c, TEETER_INJECT_STUCK_BUS)) c->bus_stuck = 1;
    if (injected(c, TEETER_INJECT_IMU_POWER_CUT)) reset_imu(c);

    c->imu[0x75] = injected(c, TEETER_INJECT_OTHER_IMU) ? 0x68 : 0x19;
    if (c->imu[0x6B] & ASLEEP) {
        c->gyro_starting_us = GYRO_START_US;
    } else if (!injected(c, TEETER_INJECT_FROZEN_IMU)) {
        measure(c, &ACCEL, world->accel, c->described->accel_per_count);
        if (!c->gyro_starting_us) measure(c, &GYRO, world->gyro, c->described->gyro_per_count);
    }
    for (int channel = 0; channel < 2; channel++)
        put_big_endian(c->base + 0x10 + 4 * channel, (uint32_t)world->encoder[channel], 4);
    c->power[0x78] = (uint8_t)(0xFF00 >> (c->step->battery_quarters_used & 7));
    c->power[0x70] = c->step->charging ? 0x08 : 0x00;
}

/* The registers of the chip that acknowledges, or null. Bytes take nine clocks; start and stop one each. */
static uint8_t *reach(teeter_chips *c, uint8_t address, int first, int count, int reading) {
    const int clocks = 9 * (2 + reading + count) + 2 + reading;
    c->now_us += (uint32_t)(address == BASE ? clocks * 10 : clocks * 10 / 4);
    if (c->bus_stuck || injected(c, TEETER_INJECT_DEAD_BUS) || first + count > CHIP_REGISTERS) return 0;
    const int base_answers =
        reading ? c->step->readings.encoders_ok : !injected(c, TEETER_INJECT_MOTOR_WRITE_FAILS);
    if (address == BASE && base_answers) return c->base;
    if (address == IMU && c->step->readings.imu_ok && !c->imu_resetting_us) return c->imu;
    return address == POWER && !injected(c, TEETER_INJECT_NO_POWER_CHIP) ? c->power : 0;
}

int teeter_chips_write(teeter_chips *c, uint8_t address, const uint8_t *bytes, int count) {
    uint8_t *registers = reach(c, address, bytes[0], count - 1, 0);
    for (int i = 1; registers && i < count; i++) registers[bytes[0] + i - 1] = bytes[i];
    if (c->imu[0x6B] & 0x80) reset_imu(c);
    return registers != 0;
}

int teeter_chips_read(teeter_chips *c, uint8_t address, uint8_t first, uint8_t *bytes, int count) {
    const uint8_t *registers = reach(c, address, first, count, 1);
    for (int i = 0; i < count; i++) bytes[i] = registers ? registers[first + i] : 0;
    return registers != 0;
}

int16_t teeter_chips_duty(const teeter_chips *c, int channel) {
    return (int16_t)(c->base[2 * channel] << 8 | c->base[2 * channel + 1]);
}

int teeter_chips_power_kept_on(const teeter_chips *c) { return c->power[0x00] == 0x37; }
