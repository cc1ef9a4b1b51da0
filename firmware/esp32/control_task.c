#include "esp32.h"
#include "esp_system.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

/* The budget allows control 4 KB of this; the drivers and interrupts have the rest. */
enum { STACK_BYTES = 16384 };

void esp32_start_control_task(void (*task)(void *)) {
    const UBaseType_t priority = configMAX_PRIORITIES - 2; /* below only the calls between cores */
    if (xTaskCreatePinnedToCore(task, "control", STACK_BYTES, NULL, priority, NULL, ESP32_CONTROL_CORE) !=
        pdPASS)
        esp_system_abort("no memory for the control task");
}
