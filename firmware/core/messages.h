/* What the host and a board say to each other. Each message is one little-endian struct of fixed size. */
#ifndef TEETER_MESSAGES_H
#define TEETER_MESSAGES_H

#include "signals.h"

/* Raise this with any change to the structs below. */
enum { TEETER_PROTOCOL_VERSION = 1 };

enum { TEETER_BAUD = 921600 };

/* The host may be this many steps ahead, and may ask for any of them again. */
enum { TEETER_STEP_WINDOW = 16 };

/* TEETER_MESSAGE_X carries a teeter_x. */
typedef enum {
    TEETER_MESSAGE_HELLO,
    TEETER_MESSAGE_IDENTITY,
    TEETER_MESSAGE_STEP,
    TEETER_MESSAGE_RESULT,
    TEETER_MESSAGE_REQUEST,
    TEETER_MESSAGE_STATUS,
    TEETER_MESSAGES
} teeter_message;

typedef enum { TEETER_IMAGE_ROBOT, TEETER_IMAGE_HIL } teeter_image;
typedef enum { TEETER_PLATFORM_HOST, TEETER_PLATFORM_EMULATOR, TEETER_PLATFORM_CHIP } teeter_platform;

typedef struct {
    uint32_t corrupt, wrong_version, wrong_length, refused;
} teeter_link_counters;

typedef struct {
    uint32_t token;
} teeter_hello;

/* Answers a hello, and any frame that is sound but cannot be obeyed. */
typedef struct {
    uint32_t token;         /* the hello's, or 0 */
    uint32_t next_sequence; /* of the step that the HIL image expects */
    teeter_link_counters link;
    uint8_t digest[32]; /* of the actor and the settings */
    uint16_t cpu_mhz;   /* 0 unless on a chip */
    uint8_t image;      /* a teeter_image */
    uint8_t platform;   /* a teeter_platform */
} teeter_identity;

/* One control period, as the robot saw it. */
typedef struct {
    teeter_readings readings;
    int16_t channels[2]; /* the duty computed from these readings */
    float pitch, speed, yaw_rate;
    uint8_t state; /* a teeter_state */
    uint8_t unused[3];
} teeter_sample;

typedef enum { TEETER_START_NONE, TEETER_START_ARMED } teeter_start;

/* One period of simulated sensors, for the HIL image only. */
typedef struct {
    uint32_t sequence;
    teeter_readings readings;
    teeter_command command;
    uint8_t start; /* a teeter_start, done before the period */
    uint8_t unused[3];
} teeter_step;

/* What the firmware takes its raw values to mean, in the body frame and SI units. */
typedef struct {
    float accel[3], gyro[3], wheel_rate[2], duty[2];
} teeter_beliefs;

typedef struct {
    uint32_t sequence;
    uint32_t cycles; /* 0 unless on a chip */
    float action[TEETER_ACTIONS];
    int16_t applied[2]; /* the duty that reaches the motors */
    teeter_beliefs beliefs;
    teeter_sample sample;
} teeter_result;

typedef enum { TEETER_REQUEST_STATUS, TEETER_REQUEST_STOP } teeter_request_kind;

/* For the robot image. Each is answered by a status, and is safe to repeat. */
typedef struct {
    uint32_t token;
    uint32_t kind; /* a teeter_request_kind */
} teeter_request;

typedef struct {
    uint32_t token;
    teeter_sample sample;
} teeter_status;

#endif
