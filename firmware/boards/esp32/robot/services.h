/* What the robot image of any ESP32 board is built from. */
#ifndef TEETER_ESP32_SERVICES_H
#define TEETER_ESP32_SERVICES_H

#include "balancer/robot.h"
#include "boards/esp32/esp32.h"
#include "esp_err.h"
#include "freertos/FreeRTOS.h"
#include "freertos/queue.h"

/* Only the control task may use the bus. */
void esp32_i2c_start(const teeter_parts *parts);
int esp32_i2c_write(void *context, uint8_t address, const uint8_t *bytes, int count);
int esp32_i2c_read(void *context, uint8_t address, uint8_t first_register, uint8_t *bytes, int count);
void esp32_i2c_recover(void *context);

/* Only the control task may start and feed the watchdog. */
void esp32_watchdog_start(void);
void esp32_watchdog_feed(void *context, uint32_t timeout_ms);

/* Call it once. Every reset counts but the power switch, the reset button and USB. */
int esp32_last_reset_was_a_crash(void);

/* Gives the board its log memory and storage, if there is PSRAM and a partition for them. */
void esp32_storage_start(teeter_board *board);

/* All that passes between the two cores. Neither side ever waits for the other. */
typedef struct {
    QueueHandle_t requests; /* of teeter_request, from the phone */
    QueueHandle_t status;   /* the latest teeter_status */
} esp32_mailbox;

typedef struct {
    char name[16], password[12];
} esp32_network;

#define ESP32_PAGE_ADDRESS "192.168.4.1" /* ESP-IDF's own for an access point */

/* The rest belongs to the service core. */
esp_err_t esp32_wifi_start(esp32_network *network);
esp_err_t esp32_web_start(esp32_mailbox *mailbox);

/* A board with a screen defines these. */
esp_err_t esp32_lcd_start(void);
void esp32_lcd_draw_row(int y, const uint16_t *pixels);

#endif
