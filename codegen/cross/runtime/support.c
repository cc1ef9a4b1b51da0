/* The few routines that a compiler calls even in freestanding code. Weak, so a program can bring its own. */
#include <stddef.h>
#include <stdint.h>

#define WEAK __attribute__((weak))

WEAK void *memmove(void *to, const void *from, size_t size) {
    unsigned char *target = to;
    const unsigned char *source = from;
    if ((uintptr_t)to < (uintptr_t)from)
        for (size_t i = 0; i < size; i++) target[i] = source[i];
    else
        while (size--) target[size] = source[size];
    return to;
}

/* Word by word where it can be, as a chip's own library is, so that traced costs are fair. */
WEAK void *memcpy(void *to, const void *from, size_t size) {
    typedef uint32_t __attribute__((may_alias)) word;
    if (((uintptr_t)to | (uintptr_t)from | size) % sizeof(word)) return memmove(to, from, size);
    for (size_t i = 0; i < size / sizeof(word); i++) ((word *)to)[i] = ((const word *)from)[i];
    return to;
}

WEAK void *memset(void *to, int byte, size_t size) {
    for (size_t i = 0; i < size; i++) ((unsigned char *)to)[i] = (unsigned char)byte;
    return to;
}

WEAK int memcmp(const void *left, const void *right, size_t size) {
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++)
        if (a[i] != b[i]) return a[i] - b[i];
    return 0;
}

#ifdef __XTENSA__
/* The emulated core has no high multiply, so the low words are multiplied in 16-bit halves. */
WEAK uint64_t __muldi3(uint64_t a, uint64_t b) {
    uint32_t a0 = a & 0xffff, a1 = (uint32_t)a >> 16, b0 = b & 0xffff, b1 = (uint32_t)b >> 16;
    uint32_t high = a1 * b1 + (uint32_t)a * (uint32_t)(b >> 32) + (uint32_t)(a >> 32) * (uint32_t)b;
    return ((uint64_t)high << 32) + ((uint64_t)(a0 * b1) << 16) + ((uint64_t)(a1 * b0) << 16) + a0 * b0;
}
#endif
