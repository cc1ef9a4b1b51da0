/* The BALA2's motor base. Values are big-endian. It has no time-out: a duty stays until the next one. */
#include "parts/drivers.h"

enum { ADDRESS = 0x3A, HERTZ = 100000 };
enum { DUTY_REGISTER = 0x00, ENCODER_REGISTER = 0x10 };

static int read_counts(const teeter_board *board, int32_t counts[2]) {
    uint8_t bytes[8];
    if (!board->i2c_read(board->context, ADDRESS, ENCODER_REGISTER, bytes, sizeof bytes)) return 0;
    for (int channel = 0; channel < 2; channel++) {
        uint32_t value = 0;
        for (int i = 0; i < 4; i++) value = value << 8 | bytes[4 * channel + i];
        counts[channel] = (int32_t)value;
    }
    return 1;
}

static int drive(const teeter_board *board, const int16_t channels[2]) {
    const uint16_t first = (uint16_t)channels[0], second = (uint16_t)channels[1];
    const uint8_t bytes[] = {DUTY_REGISTER, (uint8_t)(first >> 8), (uint8_t)first, (uint8_t)(second >> 8),
                             (uint8_t)second};
    return board->i2c_write(board->context, ADDRESS, bytes, sizeof bytes);
}

static int stop_after_crash(teeter_set_pin set_pin) { return teeter_emergency_stop(set_pin, drive); }

const teeter_motors_driver teeter_bala2_base_motors = {{ADDRESS, HERTZ}, drive, stop_after_crash};
const teeter_encoders_driver teeter_bala2_base_encoders = {{ADDRESS, HERTZ}, read_counts};
