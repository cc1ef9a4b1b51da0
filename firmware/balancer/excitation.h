/* A course that shows a balancing robot's motors and delay: steps of speed and turn rate that bring it back
 * to where it began, and a random dither on the duty, which the policy cannot have caused. */
#ifndef TEETER_EXCITATION_H
#define TEETER_EXCITATION_H

#include "signals.h"

/* All zeros is off. */
typedef struct {
    uint32_t periods_left, random;
    float leg_s, dither_s, dither[2];
    uint8_t leg;
} teeter_excitation;

/* Call once for each armed period. While it lasts, it replaces `command` and sets `dither`, left and right.
 */
void teeter_excite(teeter_excitation *excitation, const teeter_settings *settings, teeter_command *command);

#endif
