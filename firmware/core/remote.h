/* The rules of remote control, for the robot's web server and for `teeter drive` alike.
 *
 * The page posts "CLIENT drive SPEED TURN", "CLIENT resume" or "CLIENT stop". CLIENT is a number that the
 * page chose; SPEED and TURN are thousandths of the largest command, forward and left positive. */
#ifndef TEETER_REMOTE_H
#define TEETER_REMOTE_H

#include "words.h"

enum { TEETER_LONGEST_POST = 40, TEETER_LONGEST_REPLY = 320 };

typedef enum {
    TEETER_POST_OBEY,  /* pass the request on to the robot */
    TEETER_POST_WATCH, /* another client is the driver: send only the state */
    TEETER_POST_FOREIGN,
    TEETER_POST_MALFORMED
} teeter_verdict;

/* All zeros is a valid start. */
typedef struct {
    int32_t driver;
    uint32_t heard_ms;
} teeter_remote;

/* `origin` is the post's Origin header, empty if it had none. The body need not end in a zero. */
teeter_verdict teeter_remote_post(teeter_remote *remote, const char *own_origin, const char *origin,
                                  const char *body, int length, uint32_t now_ms, teeter_request *request);

/* Writes JSON, with no closing zero, and returns its length. */
int teeter_remote_reply(const teeter_status *status, int is_driver, char *json);

#endif
