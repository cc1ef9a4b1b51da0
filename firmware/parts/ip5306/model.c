#include "parts/models.h"

/* As M5Stack's library leaves it: the output goes off at light load. */
static void power_on(teeter_chip *c) { c->registers[0x00] = 0x35; }

static void advance(teeter_chip *c, const teeter_surroundings *around, uint32_t elapsed_us) {
    (void)elapsed_us;
    c->registers[0x78] = (uint8_t)(0xFF00 >> (around->battery_quarters_used & 7));
    c->registers[0x70] = around->charging ? 0x08 : 0x00;
}

static int answers(const teeter_chip *c, const teeter_surroundings *around, int reading) {
    (void)c;
    (void)reading;
    return !around->power_is_silent;
}

static int keeps_power_on(const teeter_chip *c) { return c->registers[0x00] == 0x37; }

const teeter_model teeter_ip5306_model = {
    0x75, 400, advance, answers, .power_on = power_on, .keeps_power_on = keeps_power_on};
