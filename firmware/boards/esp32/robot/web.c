/* Serves the phone page. The rules are in balancer/remote.c. */
#include "balancer/remote.h"
#include "drive_page.h"
#include "esp_http_server.h"
#include "esp_random.h"
#include "esp_timer.h"
#include "lwip/sockets.h"
#include "services.h"

enum { STOP_WAIT_MS = 50 };

/* The server has one task, so every phone waits while one is slow. A post is tiny and its reply fits in the
 * socket's buffer, but the page does not, and a phone on a weak link must have time to take it. */
enum { RECEIVE_WAIT_S = 1, SEND_WAIT_S = 5 };

static teeter_remote remote;

static esp_err_t get_page(httpd_req_t *http) {
    httpd_resp_set_hdr(http, "X-Frame-Options", "DENY");
    httpd_resp_set_hdr(http, "Cache-Control", "no-store"); /* it must match the firmware */
    return httpd_resp_send(http, (const char *)DRIVE_PAGE, sizeof DRIVE_PAGE);
}

static int read_body(httpd_req_t *http, char *body) {
    if (http->content_len > TEETER_LONGEST_POST) return 0;
    for (size_t received = 0; received < http->content_len;) {
        const int count = httpd_req_recv(http, body + received, http->content_len - received);
        if (count <= 0) return 0;
        received += (size_t)count;
    }
    return 1;
}

static esp_err_t post_command(httpd_req_t *http) {
    const esp32_mailbox *mailbox = http->user_ctx;
    char origin[32], body[TEETER_LONGEST_POST];
    if (!read_body(http, body)) return ESP_FAIL; /* which closes the connection */
    if (httpd_req_get_hdr_value_str(http, "Origin", origin, sizeof origin) != ESP_OK) origin[0] = 0;

    teeter_status status = {0};
    teeter_answer answer;
    xQueuePeek(mailbox->status, &status, 0);
    const uint32_t clock_ms = (uint32_t)(esp_timer_get_time() / 1000);
    const teeter_verdict verdict =
        teeter_remote_post(&remote, origin, body, (int)http->content_len, clock_ms, &status, &answer);
    if (verdict == TEETER_POST_FOREIGN) return httpd_resp_send_err(http, HTTPD_403_FORBIDDEN, NULL);
    if (verdict == TEETER_POST_MALFORMED) return httpd_resp_send_err(http, HTTPD_400_BAD_REQUEST, NULL);
    const TickType_t wait = answer.request.kind == TEETER_REQUEST_STOP ? pdMS_TO_TICKS(STOP_WAIT_MS) : 0;
    if (answer.request.kind != TEETER_REQUEST_STATUS && !xQueueSend(mailbox->requests, &answer.request, wait))
        return httpd_resp_send_err(http, HTTPD_500_INTERNAL_SERVER_ERROR, NULL);

    httpd_resp_set_type(http, HTTPD_TYPE_JSON);
    return httpd_resp_send(http, answer.json, answer.length);
}

/* A reply goes out in several pieces, and each would otherwise wait for the phone to acknowledge the last. */
static esp_err_t send_at_once(httpd_handle_t server, int connection) {
    const int on = 1;
    (void)server;
    return setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 ? ESP_OK : ESP_FAIL;
}

esp_err_t esp32_web_start(esp32_mailbox *mailbox) {
    const httpd_uri_t page = {.uri = "/", .method = HTTP_GET, .handler = get_page};
    const httpd_uri_t command = {
        .uri = "/command", .method = HTTP_POST, .handler = post_command, .user_ctx = mailbox};
    httpd_config_t config = HTTPD_DEFAULT_CONFIG();
    config.core_id = ESP32_SERVICE_CORE;
    config.stack_size = 6144;
    config.lru_purge_enable = true;
    config.recv_wait_timeout = RECEIVE_WAIT_S;
    config.send_wait_timeout = SEND_WAIT_S;
    config.open_fn = send_at_once;

    teeter_remote_start(&remote, "http://" ESP32_PAGE_ADDRESS, esp_random(), 0); /* random once Wi-Fi is on */
    httpd_handle_t server;
    esp_err_t error = httpd_start(&server, &config);
    if (error == ESP_OK) error = httpd_register_uri_handler(server, &page);
    return error == ESP_OK ? httpd_register_uri_handler(server, &command) : error;
}
