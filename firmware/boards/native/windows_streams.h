/* Binary standard streams straight from kernel32, since zig takes minutes to build a C library first. */
#include <stdint.h>

void *__stdcall GetStdHandle(long which);
int __stdcall ReadFile(void *file, void *bytes, unsigned long size, unsigned long *done, void *overlap);
int __stdcall WriteFile(void *file, const void *bytes, unsigned long size, unsigned long *done,
                        void *overlap);
void __stdcall ExitProcess(unsigned status);

enum { STANDARD_INPUT = -10, STANDARD_OUTPUT = -11 };

static int get(uint8_t *bytes, unsigned size) {
    unsigned long done;
    return ReadFile(GetStdHandle(STANDARD_INPUT), bytes, size, &done, 0) ? (int)done : -1;
}

static int put(const uint8_t *bytes, unsigned size) {
    unsigned long done;
    return WriteFile(GetStdHandle(STANDARD_OUTPUT), bytes, size, &done, 0) ? (int)done : -1;
}

#ifdef TEETER_NO_LIBC
#define main serve_streams
int main(void);
void mainCRTStartup(void) { ExitProcess((unsigned)main()); }
#endif
