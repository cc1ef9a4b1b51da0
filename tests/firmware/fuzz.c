/* For libFuzzer: the frame parser, the robot's requests, the phone's commands
 * and all that they reach. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "balancer/remote.h"
#include "balancer/rig/rig.h"

enum { LOG_ROWS = 100 };
enum { RAW_BYTES, RAW_TO_ROBOT, STEPS, REQUEST, POST, DATED_POST, OPERATIONS };

static teeter_rig rig;
static teeter_parser host;
static teeter_remote remote;
static uint32_t clock_ms;
static teeter_sample log_memory[LOG_ROWS];
static uint8_t storage[TEETER_BLOCK_BYTES + sizeof log_memory];

static void check_answers(const uint8_t *bytes, int count) {
  assert(teeter_frame_parse(teeter_balancer_messages, &host, bytes, count) == count && host.found >= 0);
  if (host.found != TEETER_MESSAGE_RESULT)
    return;
  teeter_result result;
  teeter_frame_read(&host, &result);
  const int drives = result.sample.state == TEETER_ARMED ||
                     result.sample.state == TEETER_TESTING;
  for (int channel = 0; channel < 2; channel++) {
    assert(abs(result.applied[channel]) <=
           teeter_built_program.settings.full_duty);
    assert(drives || !result.sample.channels[channel]);
  }
  assert(!result.stored_while_driving);
}

static void send(teeter_message type, const void *message) {
  uint8_t frame[TEETER_MAX_FRAME];
  teeter_rig_receive(&rig, frame, teeter_frame_encode(teeter_balancer_messages, type, message, frame));
}

static void fill(void *message, size_t size, const uint8_t *bytes,
                 size_t count) {
  memcpy(message, bytes, count < size ? count : size);
}

static void run_steps(const uint8_t *bytes, size_t count) {
  teeter_step step = {
      .readings = {.accel = {0, 0, 4096}, .imu_ok = 1, .encoders_ok = 1}};
  fill(&step, sizeof step, bytes, count);
  for (uint32_t left = 1 + step.sequence % 8; left;
       left--, step.start = TEETER_START_NONE) {
    step.sequence = rig.next_sequence;
    step.readings.gyro[0] ^= 1; /* so that it does not always look frozen */
    send(TEETER_MESSAGE_STEP, &step);
  }
}

static teeter_request post(const uint8_t *bytes, size_t count) {
  /* Exact sizes, so that any overrun shows. */
  char *body = malloc(count);
  teeter_answer *answer = calloc(1, sizeof *answer);
  const teeter_status status = teeter_robot_status(&rig.robot);
  memcpy(body, bytes, count);
  teeter_remote_post(&remote, "a", body, (int)count, clock_ms, &status, answer);
  const teeter_request request = answer->request;
  const float speed = request.values[0], turn = request.values[1];
  assert(answer->length <= TEETER_LONGEST_REPLY);
  assert(request.kind <= TEETER_REQUEST_DRIVE);
  assert(speed * speed <= 1.0f && turn * turn <= 1.0f);
  assert(status.sample.state == TEETER_ARMED || (!speed && !turn));
  teeter_robot_obey(&rig.robot, &request, TEETER_FROM_PHONE);
  free(body);
  free(answer);
  return request;
}

/* Chance would never find a valid ticket. The first byte is the time since the
 * last post, the second is this one's age, and the rest gets its ticket. */
static void post_dated(const uint8_t *bytes, size_t count) {
  if (count < 2)
    return;
  char body[300];
  const uint32_t age_ms = 10u * bytes[1];
  clock_ms += 2u * bytes[0];
  const int length = snprintf(body, sizeof body, "%.*s %u", (int)count - 2,
                              (const char *)bytes + 2,
                              clock_ms + remote.clock_offset_ms - age_ms);
  const teeter_request request = post((const uint8_t *)body, (size_t)length);
  const int moves = request.kind == TEETER_REQUEST_RESUME ||
                    request.values[0] || request.values[1];
  assert(!moves || age_ms <= 250);
  assert(request.kind != TEETER_REQUEST_STOP || age_ms <= 2000);
}

static void operate(int operation, const uint8_t *bytes, size_t count) {
  teeter_tunnel tunnel = {0};
  teeter_request request = {0};
  if (operation == RAW_BYTES)
    teeter_rig_receive(&rig, bytes, (int)count);
  if (operation == STEPS)
    run_steps(bytes, count);
  if (operation == POST)
    post(bytes, count);
  if (operation == DATED_POST)
    post_dated(bytes, count);
  if (operation == RAW_TO_ROBOT)
    fill(&tunnel, sizeof tunnel, bytes, count);
  if (operation == REQUEST) {
    fill(&request, sizeof request, bytes, count);
    request.kind %= 16;
    tunnel.count = (uint8_t)teeter_frame_encode(teeter_balancer_messages, TEETER_MESSAGE_REQUEST,
                                                &request, tunnel.bytes);
  }
  if (tunnel.count)
    send(TEETER_MESSAGE_TUNNEL, &tunnel);
}

/* The input is a series of operations, each a byte for its kind, a byte for its
 * length, and its data. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  rig = (teeter_rig){.program = &teeter_built_program};
  rig.port = (teeter_rig_port){.send = check_answers,
                               .log_memory = log_memory,
                               .storage = storage,
                               .log_bytes = sizeof log_memory};
  clock_ms = 0;
  teeter_remote_start(&remote, "a", UINT32_MAX - 500, 0); /* it soon wraps */
  memset(storage, 0xFF, sizeof storage);
  send(TEETER_MESSAGE_STEP,
       &(teeter_step){.start = TEETER_START_ARMED,
                      .readings = {.imu_ok = 1, .encoders_ok = 1}});
  for (size_t at = 0; at + 2 <= size;) {
    const size_t count =
        data[at + 1] < size - at - 2 ? data[at + 1] : size - at - 2;
    operate(data[at] % OPERATIONS, data + at + 2, count);
    at += 2 + count;
  }
  return 0;
}
