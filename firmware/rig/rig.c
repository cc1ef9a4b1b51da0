#include "rig.h"

static void send(teeter_rig *rig, teeter_message type, const void *message) {
    uint8_t frame[TEETER_MAX_FRAME];
    rig->port.send(frame, teeter_frame_encode(type, message, frame));
}

static uint32_t cycles(const teeter_rig *rig) { return rig->port.cycles ? rig->port.cycles() : 0; }

static teeter_beliefs beliefs_of(const teeter_control *c) {
    const teeter_estimator *e = &c->estimator;
    return (teeter_beliefs){
        .accel = {e->accel[0], e->accel[1], e->accel[2]},
        .gyro = {e->gyro[0], e->gyro[1], e->gyro[2]},
        .wheel_rate = {e->wheel_rate[0], e->wheel_rate[1]},
        .duty = {c->duty[0], c->duty[1]},
    };
}

static void run_step(teeter_rig *rig, const teeter_step *step, teeter_result *result) {
    const float upright[3] = {0.0f, 0.0f, 1.0f};
    if (step->start == TEETER_START_ARMED) teeter_control_start_armed(&rig->control, upright);
    *result = (teeter_result){.sequence = step->sequence, .sample.readings = step->readings};
    const uint32_t before = cycles(rig);
    teeter_run_period(&rig->control, rig->program, &step->command, &result->sample, result->action);
    result->cycles = cycles(rig) - before;
    result->beliefs = beliefs_of(&rig->control);
    for (int channel = 0; channel < 2; channel++) result->applied[channel] = result->sample.channels[channel];
}

/* A step runs once, however often it arrives. Returns 0 for one that is out of order. */
static int answer_step(teeter_rig *rig) {
    teeter_step step;
    teeter_frame_read(&rig->parser, &step);
    teeter_result *result = &rig->results[step.sequence % TEETER_STEP_WINDOW];
    if (step.sequence == rig->next_sequence) {
        run_step(rig, &step, result);
        rig->next_sequence++;
    }
    if (result->sequence != step.sequence) return 0;
    send(rig, TEETER_MESSAGE_RESULT, result);
    return 1;
}

static void answer(teeter_rig *rig) {
    if (rig->parser.found == TEETER_MESSAGE_STEP && answer_step(rig)) return;
    teeter_identity identity =
        teeter_identify(&rig->parser, rig->program, TEETER_IMAGE_HIL, rig->port.platform);
    identity.next_sequence = rig->next_sequence;
    identity.cpu_mhz = rig->port.cpu_mhz;
    send(rig, TEETER_MESSAGE_IDENTITY, &identity);
}

void teeter_rig_receive(teeter_rig *rig, const uint8_t *bytes, int count) {
    for (int taken = 0; taken < count;) {
        taken += teeter_frame_parse(&rig->parser, bytes + taken, count - taken);
        if (rig->parser.found != TEETER_NO_MESSAGE) answer(rig);
    }
}
