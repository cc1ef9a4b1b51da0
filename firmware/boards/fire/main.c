/* The M5Stack Fire's robot image: control on one core, and Wi-Fi and the screen on the other. */
#include <stdio.h>

#include "balancer/screen/screen.h"
#include "boards/esp32/robot/services.h"
#include "driver/gpio.h"
#include "esp_system.h"
#include "esp_timer.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

#define BUTTON_B_PIN GPIO_NUM_38
#define BUTTON_C_PIN GPIO_NUM_37
#define SPEAKER_PIN GPIO_NUM_25

enum { WAITING_REQUESTS = 16, SERVICE_STACK_BYTES = 8192, REDRAW_MS = 100 };

static teeter_robot robot;
static esp32_mailbox mailbox;

static uint32_t microseconds(void *context) {
    (void)context;
    return (uint32_t)esp_timer_get_time();
}

static int buttons(void *context) {
    (void)context;
    return (gpio_get_level(BUTTON_B_PIN) ? 0 : TEETER_BUTTON_B) |
           (gpio_get_level(BUTTON_C_PIN) ? 0 : TEETER_BUTTON_C);
}

static teeter_board board = {
    .i2c_write = esp32_i2c_write,
    .i2c_read = esp32_i2c_read,
    .i2c_recover = esp32_i2c_recover,
    .serial_read = esp32_serial_read,
    .serial_write = esp32_serial_write,
    .microseconds = microseconds,
    .buttons = buttons,
    .feed_watchdog = esp32_watchdog_feed,
    .platform = TEETER_PLATFORM_CHIP,
};

static void exchange_mail(void) {
    teeter_request request;
    for (int i = 0; i < WAITING_REQUESTS && xQueueReceive(mailbox.requests, &request, 0); i++)
        teeter_robot_obey(&robot, &request, TEETER_FROM_PHONE);
    const teeter_status status = teeter_robot_status(&robot);
    xQueueOverwrite(mailbox.status, &status);
}

static void control(void *unused) {
    (void)unused;
    const TickType_t period =
        (TickType_t)(teeter_built_program.settings.period_s * configTICK_RATE_HZ + 0.5f);
    esp32_i2c_start(&teeter_built_program.parts); /* here, so that its interrupt is on this core */
    teeter_robot_start(&robot, &board, &teeter_built_program);
    esp32_watchdog_start();
    for (TickType_t woken = xTaskGetTickCount();;) {
        /* After an overrun, begin again from now: a burst of short periods would mislead the estimator. */
        if (!xTaskDelayUntil(&woken, period)) woken = xTaskGetTickCount();
        teeter_robot_tick(&robot);
        exchange_mail();
    }
}

static void serve(void *unused) {
    static esp32_network network;
    static teeter_screen screen;
    (void)unused;

    /* Starting Wi-Fi writes to flash, which halts both cores, so control begins only afterwards. */
    const int online = esp32_wifi_start(&network) == ESP_OK && esp32_web_start(&mailbox) == ESP_OK;
    if (online) {
        char line[80];
        const int length = snprintf(line, sizeof line, "\r\nteeter: Wi-Fi %s, password %s\r\n", network.name,
                                    network.password);
        esp32_serial_write(NULL, (const uint8_t *)line, length);
        teeter_screen_show_network(&screen, network.name, network.password, ESP32_PAGE_ADDRESS);
    }
    esp32_start_control_task(control);

    if (esp32_lcd_start() != ESP_OK) vTaskDelete(NULL);
    for (teeter_status status;; vTaskDelay(pdMS_TO_TICKS(REDRAW_MS)))
        if (xQueuePeek(mailbox.status, &status, 0)) teeter_screen_draw(&screen, &status, esp32_lcd_draw_row);
}

void esp32_main(void) {
    const gpio_config_t inputs = {.pin_bit_mask = BIT64(BUTTON_B_PIN) | BIT64(BUTTON_C_PIN),
                                  .mode = GPIO_MODE_INPUT};
    const gpio_config_t speaker = {.pin_bit_mask = BIT64(SPEAKER_PIN), .mode = GPIO_MODE_OUTPUT};
    ESP_ERROR_CHECK(gpio_config(&inputs));
    ESP_ERROR_CHECK(gpio_config(&speaker)); /* low, or it whines */
    esp32_serial_start();
    esp32_storage_start(&board);
    board.crashed = (uint8_t)esp32_last_reset_was_a_crash();

    mailbox.requests = xQueueCreate(WAITING_REQUESTS, sizeof(teeter_request));
    mailbox.status = xQueueCreate(1, sizeof(teeter_status));
    if (!mailbox.requests || !mailbox.status ||
        xTaskCreatePinnedToCore(serve, "service", SERVICE_STACK_BYTES, NULL, 1, NULL, ESP32_SERVICE_CORE) !=
            pdPASS)
        esp_system_abort("no memory for the service task");
}
