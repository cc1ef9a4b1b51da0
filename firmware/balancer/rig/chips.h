/* The models of the fitted parts, on their bus. */
#ifndef TEETER_CHIPS_H
#define TEETER_CHIPS_H

#include "balancer/messages.h"
#include "parts/models.h"

typedef struct {
    const teeter_step *step;          /* what there is to measure, and what goes wrong */
    const teeter_settings *described; /* for the scales at which the step's readings are counted */
    uint32_t now_us;                  /* each transfer adds its time on the wire */
    teeter_chip chip[4];              /* at most one for each member of teeter_parts */
    uint8_t bus_stuck;
} teeter_chips;

void teeter_chips_power_on(teeter_chips *chips);

/* Let time pass, then put the step's measurements in the registers. */
void teeter_chips_advance(teeter_chips *chips, uint32_t elapsed_us);

int teeter_chips_write(teeter_chips *chips, uint8_t address, const uint8_t *bytes, int count);
int teeter_chips_read(teeter_chips *chips, uint8_t address, uint8_t first, uint8_t *bytes, int count);

int16_t teeter_chips_duty(const teeter_chips *chips, int channel);
int teeter_chips_power_kept_on(const teeter_chips *chips);

#endif
