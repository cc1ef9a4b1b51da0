/* A log without a cable. Plugging one in resets the board, so both the plan and the rows go to storage;
 * writing there halts the chip, so the rows wait in memory until the motors are off. */
#ifndef TEETER_RECORDER_H
#define TEETER_RECORDER_H

#include "program.h"

/* Block 0 of the storage. The rows follow from block 1. */
typedef struct {
    uint32_t format;
    uint8_t digest[32]; /* of the program, whose description gives the raw rows their meaning */
    uint32_t rows;      /* planned, or saved */
    uint32_t state;     /* a teeter_log_state */
    uint32_t excites;
} teeter_log_header;

typedef struct {
    teeter_log_header header;
    uint32_t recorded, saved_blocks;
    uint8_t is_foreign; /* another program saved the log */
} teeter_recorder;

uint32_t teeter_recorder_capacity(const teeter_board *board);

void teeter_recorder_start(teeter_recorder *recorder, const teeter_board *board,
                           const teeter_program *program);

/* These return 0 if the storage failed, or if they were asked for more than there is. */
int teeter_recorder_plan(teeter_recorder *recorder, const teeter_board *board, uint32_t rows, int excites);
int teeter_recorder_update(teeter_recorder *recorder, const teeter_board *board, const teeter_sample *sample,
                           int motors_are_off);
int teeter_recorder_read(const teeter_recorder *recorder, const teeter_board *board, teeter_log_row *row);

#endif
