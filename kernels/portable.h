/* Lets the transport be written once, in the C that both the host compiler and OpenCL 1.2 accept. */
#pragma once

#ifdef __OPENCL_VERSION__

#define INLINE static inline /* Forcing it gains nothing, and PoCL would compile for four times as long. */

typedef uchar uint8_t;
typedef ushort uint16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef ulong uint64_t;

#define GLOBAL __global

#define acosf acos
#define atan2f atan2
#define copysignf copysign
#define exp2f exp2
#define fabsf fabs
#define floorf floor
#define fmaf fma
#define log2f log2

#ifdef NVIDIA_PTX
/* This is NVIDIA's own `sqrt` without the steps for denormal numbers, which are flushed to zero anyway. */
INLINE float sqrtf(float value)
{
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
    return value;
}
#else
#define sqrtf sqrt
#endif

#define lesser fmin
#define greater fmax
#define count_bits popcount

#else

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline))
#define GLOBAL
#define count_bits __builtin_popcount

/* These compile to one instruction each, which fminf and fmaxf do not. A NaN as `a` gives `b`, as on the device. */
INLINE float lesser(float a, float b)
{
    return a < b ? a : b;
}

INLINE float greater(float a, float b)
{
    return a > b ? a : b;
}

#endif

#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define PI 3.14159265358979323846f
#define NONE 0xffffffffu /* in place of an index */
