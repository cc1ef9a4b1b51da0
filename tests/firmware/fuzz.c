/* For libFuzzer: the frame parser, the robot's requests, the phone's commands
 * and all that they reach. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "core/remote.h"
#include "rig/rig.h"

enum { LOG_ROWS = 100 };
enum { RAW_BYTES, RAW_TO_ROBOT, STEPS, REQUEST, POST, OPERATIONS };

static teeter_rig rig;
static teeter_parser host;
static teeter_remote remote;
static teeter_sample log_memory[LOG_ROWS];
static uint8_t storage[TEETER_BLOCK_BYTES + sizeof log_memory];

static void check_answers(const uint8_t *bytes, int count) {
  assert(teeter_frame_parse(&host, bytes, count) == count && host.found >= 0);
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
  teeter_rig_receive(&rig, frame, teeter_frame_encode(type, message, frame));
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

static void post(const uint8_t *bytes, size_t count) {
  char *body = malloc(count),
       *reply =
           malloc(TEETER_LONGEST_REPLY); /* exact, so that any overrun shows */
  teeter_request request;
  memcpy(body, bytes, count);
  if (teeter_remote_post(&remote, "a", "a", body, (int)count,
                         500 * rig.next_sequence,
                         &request) == TEETER_POST_OBEY) {
    assert(request.kind >= TEETER_REQUEST_STOP &&
           request.kind <= TEETER_REQUEST_DRIVE);
    assert(request.values[0] * request.values[0] <= 1.0f &&
           request.values[1] * request.values[1] <= 1.0f);
    teeter_robot_obey(&rig.robot, &request, TEETER_FROM_PHONE);
  }
  const teeter_status status = teeter_robot_status(&rig.robot);
  teeter_remote_reply(&status, 1, reply);
  free(body);
  free(reply);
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
  if (operation == RAW_TO_ROBOT)
    fill(&tunnel, sizeof tunnel, bytes, count);
  if (operation == REQUEST) {
    fill(&request, sizeof request, bytes, count);
    request.kind %= 16;
    tunnel.count = (uint8_t)teeter_frame_encode(TEETER_MESSAGE_REQUEST,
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
  remote = (teeter_remote){0};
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
