#include <Arduino.h>

extern "C" {
#include "esp32.h"
}

static void on_crash(arduino_panic_info_t *, void *) { esp32_zero_motors(); }

void setup() {
    set_arduino_panic_handler(on_crash, nullptr);
    esp32_main();
}

void loop() { vTaskDelete(nullptr); }
