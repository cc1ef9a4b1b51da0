/* The parts of the robot image. */
#ifndef TEETER_ESP32_PARTS_H
#define TEETER_ESP32_PARTS_H

#include "core/robot.h"
#include "esp32/esp32.h"

/* Only the control task may use the bus. */
void esp32_i2c_start(void);
int esp32_i2c_write(void *context, uint8_t address, const uint8_t *bytes, int count);
int esp32_i2c_read(void *context, uint8_t address, uint8_t first_register, uint8_t *bytes, int count);

#endif
