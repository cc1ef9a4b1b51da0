#ifndef TEETER_PRELUDE_1
#define TEETER_PRELUDE_1

/* Fused wherever that is one instruction; elsewhere it would be a slow library call. */
#if defined(__FP_FAST_FMAF) || defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__riscv_flen) || \
    (defined(__XTENSA__) && !defined(__XTENSA_SOFT_FLOAT__))
#define TEETER_FMA(a, b, c) __builtin_fmaf(a, b, c)
#else
#define TEETER_FMA(a, b, c) ((a) * (b) + (c))
#endif

/* Hides a value from the optimiser, so that the code keeps its shape, speed and size at -Os and -O3. */
#define TEETER_OPAQUE(value) __asm__("" : "+r"(value))
/* Finishes `value` here, so that the scheduler does not work so far ahead that it runs out of registers. */
#define TEETER_FENCE(value) __asm__ __volatile__("" : "+r"(value) : : "memory")
#define TEETER_REPEAT(n, count) for (int32_t n = teeter_opaque(count); n; n--)
#define TEETER_INLINE static inline __attribute__((always_inline, unused))

TEETER_INLINE int32_t teeter_opaque(int32_t value) {
    TEETER_OPAQUE(value);
    if (value < 1) __builtin_unreachable();
    return value;
}

TEETER_INLINE int32_t teeter_bits(float value) {
    union { float real; int32_t bits; } both;
    both.real = value;
    return both.bits;
}

TEETER_INLINE float teeter_float(int32_t bits) {
    union { float real; int32_t bits; } both;
    both.bits = bits;
    return both.real;
}

#endif
