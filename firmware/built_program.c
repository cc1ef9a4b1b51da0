/* The only file that sees the two generated headers. */
#include "core/program.h"

#include "actor.h"
#include "program_values.h"

#if ACTOR_OBS_SIZE != TEETER_OBSERVATION_SIZE || ACTOR_ACTION_SIZE != 2
#error "actor.h has other inputs or outputs than the policy's interface describes"
#endif

#ifndef TEETER_EDITED /* see mark_edits.scons */
#define TEETER_EDITED 0
#endif

const teeter_program teeter_built_program = {TEETER_SETTINGS, actor_forward, TEETER_DIGEST, TEETER_FIRMWARE,
                                             TEETER_EDITED};
