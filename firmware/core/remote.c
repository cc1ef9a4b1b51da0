#include "remote.h"

#include "maths.h"

enum { DRIVER_LEASE_MS = 2000, FULL_COMMAND = 1000, MOST_DIGITS = 9 };

typedef struct {
    const char *next, *end;
} cursor;

static int take_text(cursor *c, const char *text) {
    const char *next = c->next;
    for (; *text; text++)
        if (next == c->end || *next++ != *text) return 0;
    c->next = next;
    return 1;
}

static int take_number(cursor *c, int32_t *number) {
    const int32_t sign = take_text(c, "-") ? -1 : 1;
    int digits = 0;
    for (*number = 0; digits < MOST_DIGITS && c->next < c->end && *c->next >= '0' && *c->next <= '9';
         digits++)
        *number = 10 * *number + sign * (*c->next++ - '0');
    return digits > 0;
}

static int take_share(cursor *c, float *share) {
    int32_t number;
    if (!take_text(c, " ") || !take_number(c, &number)) return 0;
    *share = (float)number / (float)FULL_COMMAND;
    return number >= -FULL_COMMAND && number <= FULL_COMMAND;
}

static int take_request(cursor *c, teeter_request *request) {
    *request = (teeter_request){.kind = TEETER_REQUEST_DRIVE};
    if (take_text(c, " drive"))
        return take_share(c, &request->values[0]) && take_share(c, &request->values[1]);
    request->kind = take_text(c, " resume") ? TEETER_REQUEST_RESUME : TEETER_REQUEST_STOP;
    return request->kind == TEETER_REQUEST_RESUME || take_text(c, " stop");
}

static int same_text(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

teeter_verdict teeter_remote_post(teeter_remote *r, const char *own_origin, const char *origin,
                                  const char *body, int length, uint32_t now_ms, teeter_request *request) {
    cursor c = {body, body + length};
    int32_t client;
    if (!same_text(origin, own_origin)) return TEETER_POST_FOREIGN;
    if (!take_number(&c, &client) || client <= 0 || !take_request(&c, request) || c.next != c.end)
        return TEETER_POST_MALFORMED;
    if (!r->driver || r->driver == client || now_ms - r->heard_ms >= DRIVER_LEASE_MS) {
        *r = (teeter_remote){client, now_ms};
        return TEETER_POST_OBEY;
    }
    return request->kind == TEETER_REQUEST_STOP ? TEETER_POST_OBEY
                                                : TEETER_POST_WATCH; /* anyone may stop it */
}

static char *put_text(char *json, const char *text) {
    while (*text) *json++ = *text++;
    return json;
}

static char *put_digits(char *json, uint32_t number) {
    if (number >= 10) json = put_digits(json, number / 10);
    *json++ = (char)('0' + number % 10);
    return json;
}

static char *put_number(char *json, const char *key, float value) {
    json = put_text(put_text(json, key), value < 0.0f ? "-" : "");
    return put_digits(json, teeter_abs(value) < 1e6f ? (uint32_t)(teeter_abs(value) + 0.5f) : 0);
}

int teeter_remote_reply(const teeter_status *status, int is_driver, char *json) {
    teeter_words words;
    teeter_describe(status, &words);
    char *end = put_text(put_text(json, "{\"title\":\""), words.title);
    end = put_text(put_text(end, "\",\"cause\":\""), words.cause);
    end = put_text(put_text(end, "\",\"advice\":\""), words.advice);
    end = put_text(put_text(end, "\",\"notice\":\""), words.notice);
    end = put_digits(put_text(end, "\",\"latched\":"), status->sample.state >= TEETER_STOPPED);
    end = put_digits(put_text(end, ",\"driver\":"), is_driver != 0);
    end = put_number(end, ",\"battery\":", status->battery_percent);
    end = put_number(end, ",\"pitch_mrad\":", 1e3f * status->sample.pitch);
    end = put_number(end, ",\"speed_mm_s\":", 1e3f * status->sample.speed);
    end = put_number(end, ",\"turn_mrad_s\":", 1e3f * status->sample.yaw_rate);
    return (int)(put_text(end, "}") - json);
}
