/* An access point with a password of this robot's own, made at its first boot. */
#include <stdio.h>
#include <string.h>

#include "bootloader_random.h"
#include "esp_check.h"
#include "esp_event.h"
#include "esp_mac.h"
#include "esp_netif.h"
#include "esp_random.h"
#include "esp_wifi.h"
#include "nvs.h"
#include "services.h"

#define TRY(call) ESP_RETURN_ON_ERROR(call, "wifi", #call)

enum { PASSWORD_LENGTH = 11, MOST_PHONES = 3 };

/* 55 bits, from letters and digits that are hard to mistake for each other. */
static void make_password(char *password) {
    static const char alphabet[] = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ";
    bootloader_random_enable(); /* with the radio still off, the generator has no other noise */
    for (int i = 0; i < PASSWORD_LENGTH; i++) password[i] = alphabet[esp_random() % (sizeof alphabet - 1)];
    bootloader_random_disable();
    password[PASSWORD_LENGTH] = 0;
}

static esp_err_t load_password(char *password) {
    nvs_handle_t storage;
    size_t size = PASSWORD_LENGTH + 1;
    TRY(nvs_open("teeter", NVS_READWRITE, &storage));
    if (nvs_get_str(storage, "password1", password, &size) != ESP_OK || strlen(password) != PASSWORD_LENGTH) {
        make_password(password);
        if (nvs_set_str(storage, "password1", password) == ESP_OK) nvs_commit(storage);
    }
    nvs_close(storage);
    return ESP_OK;
}

esp_err_t esp32_wifi_start(esp32_network *network) {
    _Static_assert(sizeof network->password > PASSWORD_LENGTH, "no room for the password");
    uint8_t mac[6];
    TRY(esp_read_mac(mac, ESP_MAC_WIFI_SOFTAP));
    snprintf(network->name, sizeof network->name, "TEETER-%02X%02X", mac[4], mac[5]);
    TRY(load_password(network->password));

    wifi_init_config_t init = WIFI_INIT_CONFIG_DEFAULT();
    init.nvs_enable = 0; /* so that it never writes to flash while the robot balances */
    init.wifi_task_core_id = ESP32_SERVICE_CORE;
    wifi_config_t config = {
        .ap = {.channel = 6, .authmode = WIFI_AUTH_WPA2_PSK, .max_connection = MOST_PHONES}};
    memcpy(config.ap.ssid, network->name, sizeof network->name);
    memcpy(config.ap.password, network->password, sizeof network->password);

    TRY(esp_netif_init());
    TRY(esp_event_loop_create_default());
    esp_netif_create_default_wifi_ap();
    TRY(esp_wifi_init(&init));
    TRY(esp_wifi_set_storage(WIFI_STORAGE_RAM));
    TRY(esp_wifi_set_mode(WIFI_MODE_AP));
    TRY(esp_wifi_set_config(WIFI_IF_AP, &config));
    TRY(esp_wifi_set_ps(WIFI_PS_NONE)); /* power saving delays commands by seconds */
    return esp_wifi_start();
}
