#include "screen.h"

#include "font.h"

enum { BLACK = 0x0000, WHITE = 0xFFFF, GREY = 0xBDF7, YELLOW = 0xFFE0 };
enum { BLUE = 0x0255, GREEN = 0x0400, ORANGE = 0xC300, RED = 0xB000 };
enum { CELL_WIDTH = GLYPH_WIDTH + 1 };

/* Title, cause, advice, buttons, notice, and three lines for the network. The heights fill the screen. */
static const struct {
    uint8_t height, scale;
    uint16_t ink;
} LINES[TEETER_SCREEN_LINES] = {
    {52, 4, WHITE},  {30, 2, WHITE}, {26, 2, WHITE}, {26, 2, WHITE},
    {34, 2, YELLOW}, {24, 2, GREY},  {24, 2, GREY},  {24, 2, GREY},
};

static void join(char *line, const char *label, const char *value) {
    int length = 0;
    while (*label) line[length++] = *label++;
    while (*value && length < TEETER_LONGEST_LINE) line[length++] = *value++;
}

void teeter_screen_show_network(teeter_screen *screen, const char *name, const char *password,
                                const char *address) {
    join(screen->network[0], "Wi-Fi ", name);
    join(screen->network[1], "Password ", password);
    join(screen->network[2], "Open ", address);
}

static int is_inked(char character, int column, int row) {
    const char upper = character >= 'a' && character <= 'z' ? (char)(character - 'a' + 'A') : character;
    for (unsigned i = 0; i < sizeof FONT / sizeof *FONT; i++)
        if (FONT[i].character == upper) return column < GLYPH_WIDTH && FONT[i].rows[row] << column & 0x10;
    return 0;
}

static void draw_line(int line, int top, const char *text, uint16_t paper, teeter_draw_row draw_row) {
    const int scale = LINES[line].scale, margin = (LINES[line].height - GLYPH_HEIGHT * scale) / 2;
    int width = 0;
    for (const char *next = text; *next; next++) width += CELL_WIDTH * scale;
    for (int y = -margin; y < LINES[line].height - margin; y++) {
        uint16_t pixels[TEETER_SCREEN_WIDTH];
        for (int i = 0; i < TEETER_SCREEN_WIDTH; i++) {
            const int x = i - (TEETER_SCREEN_WIDTH - width) / 2;
            const int inside = x >= 0 && x < width && y >= 0 && y < GLYPH_HEIGHT * scale;
            const int inked =
                inside && is_inked(text[x / scale / CELL_WIDTH], x / scale % CELL_WIDTH, y / scale);
            pixels[i] = inked ? LINES[line].ink : paper;
        }
        draw_row(top + margin + y, pixels);
    }
}

static uint16_t colour_of(uint8_t state) {
    return state == TEETER_FAULT ? RED : state == TEETER_ARMED ? GREEN : state > TEETER_ARMED ? ORANGE : BLUE;
}

void teeter_screen_draw(teeter_screen *screen, const teeter_status *status, teeter_draw_row draw_row) {
    teeter_words words;
    teeter_describe(status, &words);
    const char *const texts[TEETER_SCREEN_LINES] = {
        words.title,  words.cause,        words.advice,       words.buttons,
        words.notice, screen->network[0], screen->network[1], screen->network[2],
    };
    for (int line = 0, top = 0; line < TEETER_SCREEN_LINES; top += LINES[line++].height) {
        if (texts[line] == screen->shown[line]) continue; /* the words are constants */
        draw_line(line, top, texts[line], line ? BLACK : colour_of(status->sample.state), draw_row);
        screen->shown[line] = texts[line];
    }
}
