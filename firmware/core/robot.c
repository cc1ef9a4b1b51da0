#include "robot.h"

void teeter_robot_start(teeter_robot *r, const teeter_board *board, const teeter_program *program) {
    const int16_t off[2] = {0, 0};
    teeter_base_drive(board, off);
    *r = (teeter_robot){.board = board, .program = program};
}

void teeter_run_period(teeter_control *c, const teeter_program *program, const teeter_command *command,
                       teeter_sample *sample, float *action) {
    float observation[TEETER_MAX_OBSERVATIONS];
    teeter_control_observe(c, &program->settings, &sample->readings, command, observation);
    program->actor(observation, action);
    teeter_control_actuate(c, &program->settings, action, sample->channels);
    sample->pitch = c->estimator.pitch;
    sample->speed = c->estimator.speed;
    sample->yaw_rate = c->estimator.yaw_rate;
    sample->state = c->supervisor.state;
}

static void send(teeter_robot *r, teeter_message type, const void *message) {
    uint8_t frame[TEETER_MAX_FRAME];
    r->board->serial_write(r->board->context, frame, teeter_frame_encode(type, message, frame));
}

static void answer(teeter_robot *r) {
    if (r->parser.found == TEETER_MESSAGE_REQUEST) {
        teeter_request request;
        teeter_frame_read(&r->parser, &request);
        if (request.kind == TEETER_REQUEST_STOP) r->control.supervisor.state = TEETER_FAULT;
        send(r, TEETER_MESSAGE_STATUS, &(teeter_status){request.token, r->sample});
    } else {
        const teeter_identity identity =
            teeter_identify(&r->parser, r->program, TEETER_IMAGE_ROBOT, r->board->platform);
        send(r, TEETER_MESSAGE_IDENTITY, &identity);
    }
}

static void serve_serial_port(teeter_robot *r) {
    uint8_t bytes[64];
    const int count = r->board->serial_read(r->board->context, bytes, sizeof bytes);
    for (int taken = 0; taken < count;) {
        taken += teeter_frame_parse(&r->parser, bytes + taken, count - taken);
        if (r->parser.found != TEETER_NO_MESSAGE) answer(r);
    }
}

void teeter_robot_tick(teeter_robot *r) {
    const teeter_settings *s = &r->program->settings;
    teeter_readings *readings = &r->sample.readings;
    if (r->imu_ready) {
        readings->encoders_ok = (uint8_t)teeter_base_read(r->board, readings->encoder);
        readings->imu_ok = (uint8_t)teeter_imu_read(r->board, readings->accel, readings->gyro);
    } else {
        r->imu_ready = teeter_imu_start(&r->imu, r->board, s) == TEETER_IMU_READY;
    }
    if (r->calibrated) {
        float action[TEETER_ACTIONS];
        teeter_run_period(&r->control, r->program, &(teeter_command){0}, &r->sample, action);
    } else if (readings->imu_ok && readings->encoders_ok) {
        teeter_estimator_update(&r->control.estimator, s, readings);
        r->calibrated = (uint8_t)teeter_calibrate(&r->calibration, s, &r->control.estimator);
    }
    teeter_base_drive(r->board, r->sample.channels);
    serve_serial_port(r);
}
