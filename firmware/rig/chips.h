/* Register-level models of the BALA2's three chips and their bus. docs/firmware.md lists the facts used. */
#ifndef TEETER_CHIPS_H
#define TEETER_CHIPS_H

#include "core/messages.h"

enum { CHIP_REGISTERS = 128 };

typedef struct {
    const teeter_step *step;          /* what there is to measure, and what goes wrong */
    const teeter_settings *described; /* for the scales at which the step's readings are counted */
    uint32_t now_us;                  /* each transfer adds its time on the wire */
    uint8_t imu[CHIP_REGISTERS], base[CHIP_REGISTERS], power[CHIP_REGISTERS];
    uint32_t imu_resetting_us, gyro_starting_us;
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
