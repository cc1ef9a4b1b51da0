/* The parts of Arduino and ESP-IDF that are linked into the image, so that its own linker flags apply. */
#include "idf.h"

extern char __start_noinit[] __attribute__((weak)), __stop_noinit[] __attribute__((weak));
extern char __start_iram[] __attribute__((weak)), __stop_iram[] __attribute__((weak));
char *const noinit_bounds[] = {__start_noinit, __stop_noinit}, *const iram_bounds[] = {__start_iram,
                                                                                       __stop_iram};

void esp_panic_handler(void);
void __real_esp_panic_handler(void) __attribute__((weak));

static void (*crash_handler)(arduino_panic_info_t *, void *);
static void *crash_argument;

void set_arduino_panic_handler(void (*handler)(arduino_panic_info_t *, void *), void *argument) {
    crash_handler = handler;
    crash_argument = argument;
}

void __wrap_esp_panic_handler(void) {
    if (crash_handler) crash_handler(NULL, crash_argument);
    __real_esp_panic_handler();
}

void enter_panic(void) { esp_panic_handler(); }

void arduino_task(void *unused) {
    (void)unused;
    for (setup();; esp_rom_delay_us(100)) loop();
}
