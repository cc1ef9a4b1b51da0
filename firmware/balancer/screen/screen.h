/* The robot's state on a 320 by 240 screen, drawn a row at a time and only where it has changed. */
#ifndef TEETER_SCREEN_H
#define TEETER_SCREEN_H

#include "balancer/words.h"

enum { TEETER_SCREEN_WIDTH = 320, TEETER_SCREEN_LINES = 8 };

/* `pixels` is a whole row, in RGB565. */
typedef void (*teeter_draw_row)(int y, const uint16_t *pixels);

/* All zeros is a valid start. */
typedef struct {
    char network[3][TEETER_LONGEST_LINE + 1];
    const char *shown[TEETER_SCREEN_LINES];
} teeter_screen;

/* Call it before the first draw. */
void teeter_screen_show_network(teeter_screen *screen, const char *name, const char *password,
                                const char *address);

void teeter_screen_draw(teeter_screen *screen, const teeter_status *status, teeter_draw_row draw_row);

#endif
