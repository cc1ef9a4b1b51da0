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

static void put_axes(teeter_chips *c, int first, const int16_t counts[3], int range, uint8_t range_register) {
    const int32_t most = c->imu[0x69] & 0x02 ? 0x7FFF : 0x7F7F;
    for (int axis = 0; axis < 3; axis++) {
        const int32_t value = counts[axis] * (1 << range) / (1 << (range_register >> 3 & 3));
        const int32_t held = value > most ? most : value < -0x8000 ? -0x8000 : value;
        put_big_endian(c->imu + first + 2 * axis, (uint32_t)held, 2);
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
        put_axes(c, 0x3B, world->accel, c->accel_range, c->imu[0x1C]);
        if (!c->gyro_starting_us) put_axes(c, 0x43, world->gyro, c->gyro_range, c->imu[0x1B]);
    }
    for (int channel = 0; channel < 2; channel++)
        put_big_endian(c->base + 0x10 + 4 * channel, (uint32_t)world->encoder[channel], 4);
    c->power[0x78] = (uint8_t)(0xFF00 >> (c->step->battery_quarters_used & 7));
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
