/* The HIL image: one control period for each step that the host sends. It has no way to a real motor. */
#ifndef TEETER_RIG_H
#define TEETER_RIG_H

#include "core/robot.h"

typedef struct {
    void (*send)(const uint8_t *bytes, int count);
    uint32_t (*cycles)(void); /* null unless on a chip */
    uint16_t cpu_mhz;
    uint8_t platform; /* a teeter_platform */
} teeter_rig_port;

/* Set `port` and `program`, and leave the rest zero. */
typedef struct {
    teeter_rig_port port;
    const teeter_program *program;
    teeter_parser parser;
    uint32_t next_sequence;
    teeter_result results[TEETER_STEP_WINDOW];
    teeter_control control;
} teeter_rig;

/* Takes whatever arrived on the serial port, and sends the answers. */
void teeter_rig_receive(teeter_rig *rig, const uint8_t *bytes, int count);

#endif
