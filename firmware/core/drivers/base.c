/* The BALA2's motor base. Values are big-endian. It has no time-out: a duty stays until the next one. */
#include "core/drivers.h"

enum { DUTY_REGISTER = 0x00, ENCODER_REGISTER = 0x10 };

int teeter_base_read(const teeter_board *board, int32_t counts[2]) {
    uint8_t bytes[8];
    if (!board->i2c_read(board->context, TEETER_BASE_ADDRESS, ENCODER_REGISTER, bytes, sizeof bytes))
        return 0;
    for (int channel = 0; channel < 2; channel++) {
        uint32_t value = 0;
        for (int i = 0; i < 4; i++) value = value << 8 | bytes[4 * channel + i];
        counts[channel] = (int32_t)value;
    }
    return 1;
}

int teeter_base_drive(const teeter_board *board, const int16_t channels[2]) {
    const uint16_t first = (uint16_t)channels[0], second = (uint16_t)channels[1];
    const uint8_t bytes[] = {DUTY_REGISTER, (uint8_t)(first >> 8), (uint8_t)first, (uint8_t)(second >> 8),
                             (uint8_t)second};
    return board->i2c_write(board->context, TEETER_BASE_ADDRESS, bytes, sizeof bytes);
}
