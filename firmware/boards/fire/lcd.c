/* The Fire's ILI9342C. */
#include "balancer/screen/screen.h"
#include "boards/esp32/robot/services.h"
#include "driver/gpio.h"
#include "driver/spi_master.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"

#define DATA_PIN GPIO_NUM_27 /* low for a command */
#define RESET_PIN GPIO_NUM_33
#define BACKLIGHT_PIN GPIO_NUM_32
enum { MOSI_PIN = 23, CLOCK_PIN = 18, SELECT_PIN = 14, CLOCK_HZ = 20000000 };
enum { WAKE = 0x11, INVERT = 0x21, DISPLAY_ON = 0x29, COLUMNS = 0x2A, ROWS = 0x2B, WRITE_PIXELS = 0x2C };
enum { MEMORY_ORDER = 0x36, BLUE_FIRST = 0x08, PIXEL_FORMAT = 0x3A, SIXTEEN_BITS = 0x55 };

static spi_device_handle_t lcd;

static void transmit(int is_data, const void *bytes, size_t count) {
    spi_transaction_t transaction = {.length = 8 * count, .tx_buffer = bytes};
    gpio_set_level(DATA_PIN, (uint32_t)is_data);
    if (count) spi_device_polling_transmit(lcd, &transaction);
}

static void command(uint8_t code, const void *data, size_t count) {
    transmit(0, &code, 1);
    transmit(1, data, count);
}

/* Later Fires have an IPS panel that shows colours inverted. Only those pull the reset line up. */
static int reset_panel(void) {
    gpio_set_level(RESET_PIN, 0);
    vTaskDelay(pdMS_TO_TICKS(10));
    gpio_set_direction(RESET_PIN, GPIO_MODE_INPUT);
    gpio_set_pull_mode(RESET_PIN, GPIO_PULLDOWN_ONLY);
    vTaskDelay(pdMS_TO_TICKS(2));
    const int inverted = gpio_get_level(RESET_PIN);
    gpio_set_level(RESET_PIN, 1);
    gpio_set_direction(RESET_PIN, GPIO_MODE_OUTPUT);
    vTaskDelay(pdMS_TO_TICKS(120));
    return inverted;
}

esp_err_t esp32_lcd_start(void) {
    const gpio_config_t outputs = {
        .pin_bit_mask = BIT64(DATA_PIN) | BIT64(RESET_PIN) | BIT64(BACKLIGHT_PIN),
        .mode = GPIO_MODE_OUTPUT,
    };
    const spi_bus_config_t bus = {
        .mosi_io_num = MOSI_PIN,
        .sclk_io_num = CLOCK_PIN,
        .miso_io_num = -1,
        .quadwp_io_num = -1,
        .quadhd_io_num = -1,
    };
    const spi_device_interface_config_t device = {
        .clock_speed_hz = CLOCK_HZ, .spics_io_num = SELECT_PIN, .queue_size = 1};
    esp_err_t error = gpio_config(&outputs);
    if (error == ESP_OK) error = spi_bus_initialize(SPI3_HOST, &bus, SPI_DMA_CH_AUTO);
    if (error == ESP_OK) error = spi_bus_add_device(SPI3_HOST, &device, &lcd);
    if (error != ESP_OK) return error;

    const int inverted = reset_panel();
    command(WAKE, NULL, 0);
    vTaskDelay(pdMS_TO_TICKS(120));
    command(PIXEL_FORMAT, (const uint8_t[]){SIXTEEN_BITS}, 1);
    command(MEMORY_ORDER, (const uint8_t[]){BLUE_FIRST}, 1);
    if (inverted) command(INVERT, NULL, 0);
    command(DISPLAY_ON, NULL, 0);
    return gpio_set_level(BACKLIGHT_PIN, 1);
}

void esp32_lcd_draw_row(int y, const uint16_t *pixels) {
    const uint8_t columns[] = {0, 0, (TEETER_SCREEN_WIDTH - 1) >> 8, (TEETER_SCREEN_WIDTH - 1) & 0xFF};
    const uint8_t rows[] = {0, (uint8_t)y, 0, (uint8_t)y};
    uint16_t big_endian[TEETER_SCREEN_WIDTH];
    for (int x = 0; x < TEETER_SCREEN_WIDTH; x++) big_endian[x] = __builtin_bswap16(pixels[x]);
    command(COLUMNS, columns, sizeof columns);
    command(ROWS, rows, sizeof rows);
    command(WRITE_PIXELS, big_endian, sizeof big_endian);
}
