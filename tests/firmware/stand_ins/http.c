/* The web server's task, and a phone that makes one request at a time. No socket is opened. */
#include <assert.h>
#include <stdio.h>
#include <strings.h>

#include "chip.h"

enum { PRIORITY = 5, MOST_HANDLERS = 8, MOST_HEADERS = 8, BYTES_PER_SEGMENT = 7, SOCKET_BUFFER_BYTES = 5744 };
enum { DELAYED_ACKNOWLEDGEMENT_MS = 200 }; /* which a reply's second piece waits for without TCP_NODELAY */

static PER_BOOT httpd_config_t settings;
static PER_BOOT httpd_uri_t handlers[MOST_HANDLERS];
static PER_BOOT size_t handler_count, header_count, body_taken;
static PER_BOOT bool sends_at_once;
static PER_BOOT const char *reply_type;

static void answer(http_exchange *exchange) {
    for (const httpd_uri_t *h = handlers; h < handlers + handler_count; h++) {
        if (strcmp(h->uri, exchange->path) || h->method != (exchange->is_post ? HTTP_POST : HTTP_GET))
            continue;
        h->handler(&(httpd_req_t){.content_len = strlen(exchange->body), .user_ctx = h->user_ctx});
        return;
    }
    exchange->status = 404;
}

static void serve(void *unused) {
    for (;; vTaskDelay(1)) {
        if (!world.http.pending || !network_is_up()) continue;
        header_count = body_taken = sends_at_once = 0;
        reply_type = "text/html";
        world.http.status = world.http.reply_bytes = world.http.reply_headers[0] = 0;
        if (!settings.open_fn || settings.open_fn(&settings, 0) == ESP_OK) answer(&world.http);
        world.http.pending = 0;
    }
}

esp_err_t httpd_start(httpd_handle_t *server, const httpd_config_t *config) {
    settings = *config;
    *server = &settings;
    const BaseType_t made = xTaskCreatePinnedToCore(serve, "httpd", (uint32_t)config->stack_size, NULL,
                                                    PRIORITY, NULL, config->core_id);
    return made == pdPASS ? ESP_OK : ESP_FAIL;
}

esp_err_t httpd_register_uri_handler(httpd_handle_t server, const httpd_uri_t *uri) {
    if (handler_count == MOST_HANDLERS) return ESP_FAIL;
    handlers[handler_count++] = *uri;
    return ESP_OK;
}

int setsockopt(int connection, int level, int option, const void *value, size_t size) {
    sends_at_once = level == IPPROTO_TCP && option == TCP_NODELAY && *(const int *)value;
    return 0;
}

/* A value that does not fit is cut short, and is an error. */
esp_err_t httpd_req_get_hdr_value_str(httpd_req_t *http, const char *name, char *value, size_t size) {
    if (strcasecmp(name, "Origin") || !world.http.origin[0]) return ESP_FAIL;
    return (size_t)snprintf(value, size, "%s", world.http.origin) < size ? ESP_OK : ESP_FAIL;
}

int httpd_req_recv(httpd_req_t *http, char *bytes, size_t count) {
    if (world.http.stall_ms >= 1000u * settings.recv_wait_timeout) {
        vTaskDelay(1000u * settings.recv_wait_timeout);
        return ESP_FAIL;
    }
    const size_t left = http->content_len - body_taken;
    if (count > left) count = left;
    if (count > BYTES_PER_SEGMENT) count = BYTES_PER_SEGMENT;
    memcpy(bytes, world.http.body + body_taken, count);
    body_taken += count;
    return (int)count;
}

static void add_header(const char *name, const char *value) {
    const size_t used = strlen(world.http.reply_headers);
    snprintf(world.http.reply_headers + used, sizeof world.http.reply_headers - used, "%s: %s\n", name,
             value);
}

esp_err_t httpd_resp_set_hdr(httpd_req_t *http, const char *name, const char *value) {
    if (header_count++ >= MOST_HEADERS) return ESP_FAIL;
    add_header(name, value);
    return ESP_OK;
}

esp_err_t httpd_resp_set_type(httpd_req_t *http, const char *type) {
    reply_type = type;
    return ESP_OK;
}

esp_err_t httpd_resp_send(httpd_req_t *http, const char *bytes, ptrdiff_t count) {
    assert(count >= 0 && (size_t)count <= sizeof world.http.reply);
    if (count > SOCKET_BUFFER_BYTES && world.http.stall_ms >= 1000u * settings.send_wait_timeout)
        return ESP_FAIL;
    if (!sends_at_once) vTaskDelay(DELAYED_ACKNOWLEDGEMENT_MS);
    add_header("Content-Type", reply_type);
    memcpy(world.http.reply, bytes, world.http.reply_bytes = (uint32_t)count);
    world.http.status = 200;
    return ESP_OK;
}

esp_err_t httpd_resp_send_err(httpd_req_t *http, int status, const char *text) {
    world.http.status = status;
    return ESP_OK;
}
