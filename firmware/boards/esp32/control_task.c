#include "esp32.h"
#include "esp_heap_caps.h"
#include "esp_system.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

/* The budget allows control 4 KB of this; the drivers and interrupts have the rest. */
enum { STACK_BYTES = 16384 };

/* Unused memory below the stack. An overflow is caught only by a write to the stack's last 32 bytes, which a
 * frame of up to 4 KB can step over, and the crash handler then runs further down on the same stack. */
enum { SPARE_BYTES = 6144 };

void esp32_start_control_task(void (*task)(void *)) {
    static StaticTask_t record;
    const UBaseType_t priority = configMAX_PRIORITIES - 2; /* below only the calls between cores */
    StackType_t *memory = heap_caps_malloc(SPARE_BYTES + STACK_BYTES, MALLOC_CAP_INTERNAL | MALLOC_CAP_8BIT);
    if (!memory) esp_system_abort("no memory for the control task");
    xTaskCreateStaticPinnedToCore(task, "control", STACK_BYTES, NULL, priority, memory + SPARE_BYTES, &record,
                                  ESP32_CONTROL_CORE);
}
