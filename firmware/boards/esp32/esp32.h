/* The ESP32 layer: what both images share. It calls ESP-IDF directly; Arduino only starts it. */
#ifndef TEETER_ESP32_H
#define TEETER_ESP32_H

#include <stdint.h>

enum { ESP32_SDA_PIN = 21, ESP32_SCL_PIN = 22 };
enum { ESP32_SERVICE_CORE = 0, ESP32_CONTROL_CORE = 1 };

/* Each image has its own. Runs once, on the control core. */
void esp32_main(void);

/* A task, since floats are not allowed in interrupts; pinned, since cycle counts are per core. */
void esp32_start_control_task(void (*task)(void *));

/* Takes the pins away from the I2C driver, so call it only before that starts or on the way to a reset. */
void esp32_zero_motors(void);

void esp32_serial_start(void);
int esp32_serial_read(void *context, uint8_t *bytes, int capacity);
int esp32_serial_write(void *context, const uint8_t *bytes, int count);

#endif
