/* Small vectors, with the same layout on host and device. A vec3 is also a linear RGB colour. */
#pragma once

#include "kernels/portable.h"

typedef struct {
    float x, y;
} vec2;

typedef struct {
    float x, y, z;
} vec3;

typedef struct ALIGNED(16) {
    float x, y, z, w;
} vec4;

INLINE float clamped(float value, float low, float high)
{
    return lesser(greater(value, low), high);
}

INLINE float square(float value)
{
    return value * value;
}

INLINE vec3 splat(float value)
{
    return (vec3){value, value, value};
}

INLINE vec3 plus(vec3 a, vec3 b)
{
    return (vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

INLINE vec3 minus(vec3 a, vec3 b)
{
    return (vec3){a.x - b.x, a.y - b.y, a.z - b.z};
}

INLINE vec3 product(vec3 a, vec3 b)
{
    return (vec3){a.x * b.x, a.y * b.y, a.z * b.z};
}

INLINE vec3 scaled(vec3 a, float factor)
{
    return (vec3){a.x * factor, a.y * factor, a.z * factor};
}

INLINE vec3 plus_scaled(vec3 a, vec3 b, float factor)
{
    return (vec3){a.x + b.x * factor, a.y + b.y * factor, a.z + b.z * factor};
}

INLINE float dot3(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

INLINE vec3 cross3(vec3 a, vec3 b)
{
    return (vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

INLINE float length3(vec3 a)
{
    return sqrtf(dot3(a, a));
}

/* The zero vector stays as it is. */
INLINE vec3 normalised(vec3 a)
{
    float squared = dot3(a, a);
    return squared > 0 ? scaled(a, 1 / sqrtf(squared)) : a;
}

/* Reflects a vector in the plane that has this unit normal. */
INLINE vec3 mirrored(vec3 a, vec3 normal)
{
    return plus_scaled(a, normal, -2 * dot3(a, normal));
}

INLINE vec3 min3(vec3 a, vec3 b)
{
    return (vec3){lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

INLINE vec3 max3(vec3 a, vec3 b)
{
    return (vec3){greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

INLINE vec3 abs3(vec3 a)
{
    return (vec3){fabsf(a.x), fabsf(a.y), fabsf(a.z)};
}

INLINE float largest(vec3 a)
{
    return greater(a.x, greater(a.y, a.z));
}

INLINE float component(vec3 a, uint32_t axis)
{
    return axis == 0 ? a.x : axis == 1 ? a.y : a.z;
}

/* The mean of the channels. Luminance would leave blue light under-sampled. */
INLINE float brightness(vec3 colour)
{
    return (colour.x + colour.y + colour.z) * (1.0f / 3);
}

/* Barycentrics are the weights of a triangle's second and third corners. */
INLINE vec3 interpolate3(vec3 a, vec3 b, vec3 c, vec2 barycentrics)
{
    return plus(a, plus_scaled(scaled(minus(b, a), barycentrics.x), minus(c, a), barycentrics.y));
}

INLINE vec2 interpolate2(vec2 a, vec2 b, vec2 c, vec2 barycentrics)
{
    return (vec2){a.x + (b.x - a.x) * barycentrics.x + (c.x - a.x) * barycentrics.y,
                  a.y + (b.y - a.y) * barycentrics.x + (c.y - a.y) * barycentrics.y};
}

INLINE vec3 xyz(vec4 a)
{
    return (vec3){a.x, a.y, a.z};
}

INLINE vec4 with_w(vec3 a, float w)
{
    return (vec4){a.x, a.y, a.z, w};
}

INLINE vec4 plus4(vec4 a, vec4 b)
{
    return (vec4){a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

INLINE vec4 scaled4(vec4 a, float factor)
{
    return (vec4){a.x * factor, a.y * factor, a.z * factor, a.w * factor};
}

/* An orthonormal basis. */
struct frame {
    vec3 x, y, z;
};

/* Duff et al. 2017, "Building an Orthonormal Basis, Revisited". `z` has unit length. The frame jumps where `z`
 * crosses FRAME_JUMP, which is moved off the plane that floors' and walls' normals lie in. */
#define FRAME_JUMP (-0.38f)
INLINE struct frame frame_about(vec3 z)
{
    float side = z.z < FRAME_JUMP ? -1.0f : 1.0f, a = -1 / (side + z.z), b = z.x * z.y * a;
    return (struct frame){{1 + side * z.x * z.x * a, side * b, -side * z.x}, {b, side + z.y * z.y * a, -z.y}, z};
}

INLINE vec3 from_frame(struct frame frame, vec3 within)
{
    return plus_scaled(plus_scaled(scaled(frame.x, within.x), frame.y, within.y), frame.z, within.z);
}
