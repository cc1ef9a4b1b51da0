/* The HIL image as a program whose serial port is its standard input and output. */
#include "balancer/rig/rig.h"

#if defined(__XTENSA__)
#include "runtime/system.h"
#define PLATFORM TEETER_PLATFORM_EMULATOR
static int get(uint8_t *bytes, unsigned size) { return sys_read(0, bytes, size); }
static int put(const uint8_t *bytes, unsigned size) { return sys_write(1, bytes, size); }
#elif defined(_WIN32)
#include "windows_streams.h"
#define PLATFORM TEETER_PLATFORM_HOST
#else
#include <unistd.h>
#define PLATFORM TEETER_PLATFORM_HOST
static int get(uint8_t *bytes, unsigned size) { return (int)read(0, bytes, size); }
static int put(const uint8_t *bytes, unsigned size) { return (int)write(1, bytes, size); }
#endif

static teeter_rig rig;
static teeter_sample log_memory[TEETER_MOST_LOG_ROWS];
static uint8_t storage[TEETER_BLOCK_BYTES + sizeof log_memory];
static uint8_t input[4096], output[8192];
static unsigned waiting;

static void flush(void) {
    int count = 1;
    for (unsigned sent = 0; sent < waiting && count > 0; sent += (unsigned)count)
        count = put(output + sent, waiting - sent);
    waiting = 0;
}

static void send_bytes(const uint8_t *bytes, int count) {
    if (waiting + (unsigned)count > sizeof output) flush();
    for (int i = 0; i < count; i++) output[waiting++] = bytes[i];
}

int main(void) {
    rig.program = &teeter_built_program;
    rig.port = (teeter_rig_port){
        .send = send_bytes,
        .platform = PLATFORM,
        .log_memory = log_memory,
        .storage = storage,
        .log_bytes = sizeof log_memory,
    };
    for (int count; (count = get(input, sizeof input)) > 0; flush()) teeter_rig_receive(&rig, input, count);
    return 0;
}
