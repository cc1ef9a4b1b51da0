/* The access point: the order of its calls, the time that it takes from its core, and its random numbers. */
#include "chip.h"

enum { PRIORITY = 23, BUSY_US = 2000, IDLE_TICKS = 5, CALIBRATION_WRITE_US = 200000 }; /* times are assumed */

static PER_BOOT struct {
    bool has_stack, has_events, has_interface, initialised, is_access_point, started, noisy, always_awake;
    wifi_init_config_t init;
    wifi_config_t config;
    uint32_t random;
} radio;

void bootloader_random_enable(void) { radio.noisy = true; }

void bootloader_random_disable(void) { radio.noisy = false; }

/* With no source of noise, every chip gives the same numbers at every boot. */
uint32_t esp_random(void) {
    const uint32_t noise = radio.noisy || radio.started ? 977 * world.serial_number + world.resets : 0;
    radio.random = (radio.random + noise) * 1664525u + 1013904223u;
    return radio.random >> 16 | radio.random << 16;
}

esp_err_t esp_read_mac(uint8_t *mac, int kind) {
    for (int i = 0; i < 6; i++) mac[i] = (uint8_t)((uint64_t)world.serial_number >> 8 * (5 - i));
    return ESP_OK;
}

esp_err_t esp_netif_init(void) {
    radio.has_stack = true;
    return ESP_OK;
}

esp_err_t esp_event_loop_create_default(void) {
    radio.has_events = true;
    return ESP_OK;
}

void *esp_netif_create_default_wifi_ap(void) {
    if (!radio.has_stack || !radio.has_events) esp_system_abort("no network stack or event loop");
    radio.has_interface = true;
    return &radio;
}

esp_err_t esp_wifi_init(const wifi_init_config_t *config) {
    radio.init = *config;
    radio.initialised = !world.radio_is_broken;
    return radio.initialised ? ESP_OK : ESP_FAIL;
}

esp_err_t esp_wifi_set_storage(int storage) { return radio.initialised ? ESP_OK : ESP_FAIL; }

esp_err_t esp_wifi_set_ps(int saving) {
    radio.always_awake = radio.initialised && saving == WIFI_PS_NONE;
    return radio.initialised ? ESP_OK : ESP_FAIL;
}

esp_err_t esp_wifi_set_mode(int mode) {
    radio.is_access_point = radio.initialised && mode == WIFI_MODE_AP;
    return radio.initialised ? ESP_OK : ESP_FAIL;
}

esp_err_t esp_wifi_set_config(int interface, wifi_config_t *config) {
    const bool too_short = config->ap.authmode != WIFI_AUTH_OPEN && strlen((char *)config->ap.password) < 8;
    if (!radio.is_access_point || interface != WIFI_IF_AP || too_short) return ESP_FAIL;
    radio.config = *config;
    return ESP_OK;
}

/* If it may use the key-value store, it is taken to do so now and then. */
static void carry_traffic(void *unused) {
    for (;; vTaskDelay(IDLE_TICKS)) {
        keep_busy(BUSY_US);
        if (radio.init.nvs_enable && esp_random() % 16 == 0) write_flash(BUSY_US);
    }
}

esp_err_t esp_wifi_start(void) {
    if (!radio.is_access_point || radio.noisy)
        return ESP_FAIL; /* the boot's noise source must be off by now */
    write_flash(CALIBRATION_WRITE_US);
    radio.started = true;
    memcpy(world.network_name, radio.config.ap.ssid, sizeof radio.config.ap.ssid);
    if (radio.config.ap.authmode != WIFI_AUTH_OPEN)
        memcpy(world.network_password, radio.config.ap.password, sizeof radio.config.ap.password);
    xTaskCreatePinnedToCore(carry_traffic, "wifi", 4096, NULL, PRIORITY, NULL, radio.init.wifi_task_core_id);
    return ESP_OK;
}

/* With power saving it is taken to listen only once in each beacon interval. */
int network_is_up(void) {
    return radio.started && radio.has_interface && (radio.always_awake || xTaskGetTickCount() % 100 < 5);
}
