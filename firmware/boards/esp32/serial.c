#include "driver/uart.h"
#include "esp32.h"
#include "esp_log.h"
#include "link/frame.h"

enum { BUFFER_BYTES = 8192, WRITE_MARGIN_BYTES = 512 };

void esp32_serial_start(void) {
    const uart_config_t config = {
        .baud_rate = TEETER_BAUD,
        .data_bits = UART_DATA_8_BITS,
        .stop_bits = UART_STOP_BITS_1,
        .source_clk = UART_SCLK_DEFAULT,
    };
    esp_log_level_set("*", ESP_LOG_NONE); /* log lines share this port, and block the task that prints them */
    ESP_ERROR_CHECK(uart_driver_install(UART_NUM_0, BUFFER_BYTES, BUFFER_BYTES, 0, NULL, 0));
    ESP_ERROR_CHECK(uart_param_config(UART_NUM_0, &config));
    ESP_ERROR_CHECK(uart_set_rx_full_threshold(UART_NUM_0, 64));
    ESP_ERROR_CHECK(uart_set_rx_timeout(UART_NUM_0, 2));
}

int esp32_serial_read(void *context, uint8_t *bytes, int capacity) {
    (void)context;
    const int count = uart_read_bytes(UART_NUM_0, bytes, (uint32_t)capacity, 0);
    return count > 0 ? count : 0;
}

/* The driver waits when its buffer is full, and keeps headers in it too: hence the check and the margin. */
int esp32_serial_write(void *context, const uint8_t *bytes, int count) {
    (void)context;
    size_t room = 0;
    uart_get_tx_buffer_free_size(UART_NUM_0, &room);
    if (room < (size_t)count + WRITE_MARGIN_BYTES) return 0;
    return uart_write_bytes(UART_NUM_0, bytes, (size_t)count) == count;
}
