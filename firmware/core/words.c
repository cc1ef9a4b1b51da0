#include "words.h"

static const char *const STATES[][2] = {
    [TEETER_STARTING] = {"Starting", ""},
    [TEETER_CALIBRATING] = {"Calibrating", "Lay it down, keep it still"},
    [TEETER_WAITING] = {"Ready", "Stand it up and hold it"},
    [TEETER_ARMED] = {"Balancing", "Press B to stop"},
    [TEETER_TESTING] = {"Testing", "Press B to stop"},
    [TEETER_STOPPED] = {"Stopped", "Hold C to resume"},
    [TEETER_FAULT] = {"Fault", "Mend it, then hold C"},
};

static const char *const CAUSES[TEETER_EVENTS] = {
    [TEETER_EVENT_TIPPED] = "It tipped over",
    [TEETER_EVENT_PICKED_UP] = "Picked up, or running away",
    [TEETER_EVENT_STOP] = "It was told to stop",
    [TEETER_EVENT_TEST_ENDED] = "The motor test ended",
    [TEETER_EVENT_STALLED] = "A wheel does not turn",
    [TEETER_EVENT_WRONG_IMU] = "The IMU is not an MPU6886",
    [TEETER_EVENT_IMU_FAILED] = "IMU silent or frozen",
    [TEETER_EVENT_ENCODERS_FAILED] = "Base silent. Is it on?",
    [TEETER_EVENT_MOTORS_FAILED] = "The base takes no duty",
    [TEETER_EVENT_BAD_ACTION] = "The policy gave no number",
    [TEETER_EVENT_OVERRUNS] = "The loop runs too slowly",
    [TEETER_EVENT_BATTERY_EMPTY] = "The battery is empty",
    [TEETER_EVENT_CRASHED] = "Crash, hang or brown-out",
};

static const char *const LOG_NOTICES[] = {
    [TEETER_LOG_PLANNED] = "Will log when it stands",
    [TEETER_LOG_RECORDING] = "Logging",
    [TEETER_LOG_FULL] = "Log full. Press B",
    [TEETER_LOG_SAVING] = "Saving. Do not plug in",
    [TEETER_LOG_SAVED] = "Log saved",
};

static const char *notice(const teeter_status *status) {
    if (status->log_state == TEETER_LOG_PLANNED && status->log_excites) return "Will drive when it stands";
    const int logging = status->log_state > TEETER_LOG_EMPTY && status->log_state < TEETER_LOG_SAVED;
    if (!logging && status->battery_percent <= TEETER_BATTERY_LOW && !status->charging) return "Battery low";
    return logging || status->log_state == TEETER_LOG_SAVED ? LOG_NOTICES[status->log_state] : "";
}

void teeter_describe(const teeter_status *status, teeter_words *words) {
    const teeter_sample *sample = &status->sample;
    const char *const *state = STATES[sample->state <= TEETER_FAULT ? sample->state : TEETER_FAULT];
    const char *cause = sample->reason < TEETER_EVENTS ? CAUSES[sample->reason] : 0;
    *words = (teeter_words){state[0], cause ? cause : "", state[1], notice(status)};
}
