/* The robot image. */
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "parts.h"

static teeter_robot robot;

static const teeter_board board = {
    .i2c_write = esp32_i2c_write,
    .i2c_read = esp32_i2c_read,
    .serial_read = esp32_serial_read,
    .serial_write = esp32_serial_write,
    .platform = TEETER_PLATFORM_CHIP,
};

static void control(void *unused) {
    (void)unused;
    const TickType_t period =
        (TickType_t)(teeter_built_program.settings.period_s * configTICK_RATE_HZ + 0.5f);
    esp32_i2c_start();
    teeter_robot_start(&robot, &board, &teeter_built_program);
    for (TickType_t woken = xTaskGetTickCount();;) {
        /* After an overrun, begin again from now: a burst of short periods would mislead the estimator. */
        if (!xTaskDelayUntil(&woken, period)) woken = xTaskGetTickCount();
        teeter_robot_tick(&robot);
    }
}

void esp32_main(void) {
    esp32_serial_start();
    esp32_start_control_task(control);
}
