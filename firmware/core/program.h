/* A policy bound to a robot: all that differs between two builds of one image. */
#ifndef TEETER_PROGRAM_H
#define TEETER_PROGRAM_H

#include "control.h"
#include "frame.h"

typedef struct {
    teeter_settings settings;
    teeter_actor actor;
    uint8_t digest[32];
    uint8_t firmware[7], edited; /* as in teeter_identity */
} teeter_program;

extern const teeter_program teeter_built_program;

/* The answer to the frame that was just found: a hello, or else one that this image refuses. */
teeter_identity teeter_identify(teeter_parser *parser, const teeter_program *program, teeter_image image,
                                uint8_t platform);

#endif
