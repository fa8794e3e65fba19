/* Warps from the unit square onto shapes. Each is uniform unless its pdf is given, and keeps strata together. */
#pragma once

#include "kernels/random.h"

/* The cosine and sine of an angle from -0.5 to 0.5 turns, by Taylor series for half the angle. It is accurate to 1e-6,
 * and several times as fast as the library. */
INLINE vec2 on_circle(float turns)
{
    float x = PI * turns, xx = x * x;
    float sine =
        x
        + x * xx
              * (-1.0f / 6 + xx * (1.0f / 120 + xx * (-1.0f / 5040 + xx * (1.0f / 362880 - xx * (1.0f / 39916800)))));
    float cosine =
        1 + xx * (-0.5f + xx * (1.0f / 24 + xx * (-1.0f / 720 + xx * (1.0f / 40320 - xx * (1.0f / 3628800)))));
    return (vec2){1 - 2 * sine * sine, 2 * sine * cosine};
}

INLINE float sine_from_cosine(float cosine)
{
    return sqrtf(greater(1 - cosine * cosine, 0.0f));
}

INLINE vec2 sample_uniform_disc(vec2 random)
{
    vec2 rim = on_circle(random.y - 0.5f);
    float radius = sqrtf(random.x);
    return (vec2){radius * rim.x, radius * rim.y};
}

/* Returns barycentrics. */
INLINE vec2 sample_uniform_triangle(vec2 random)
{
    float root = sqrtf(random.x);
    return (vec2){root * (1 - random.y), root * random.y};
}

/* The pdf is the cosine over pi. */
INLINE vec3 sample_cosine_hemisphere(vec3 normal, vec2 random)
{
    vec2 disc = sample_uniform_disc(random);
    return from_frame(frame_about(normal), (vec3){disc.x, disc.y, sqrtf(1 - random.x)});
}

/* The cone's axis is z. `depth` is 1 - cos(half angle), which stays precise for a narrow cone, and is 2 for the whole
 * sphere. The solid angle is 2 pi depth. */
INLINE vec3 sample_uniform_cone_z(float depth, vec2 random)
{
    vec2 rim = on_circle(random.y - 0.5f);
    float drop = depth * random.x, sine = sqrtf(drop * (2 - drop));
    return (vec3){sine * rim.x, sine * rim.y, 1 - drop};
}

INLINE vec3 sample_uniform_cone(vec3 axis, float depth, vec2 random)
{
    return from_frame(frame_about(axis), sample_uniform_cone_z(depth, random));
}

/* A triangle as it is seen from a point. */
struct spherical_triangle {
    vec3 a, b, c; /* unit */
    float volume; /* of their parallelepiped */
    float solid_angle;
};

/* The corners are relative to the point. The solid angle is Van Oosterom and Strackee's. */
INLINE struct spherical_triangle spherical_triangle_of(vec3 a, vec3 b, vec3 c)
{
    a = normalised(a), b = normalised(b), c = normalised(c);
    float volume = fabsf(dot3(a, cross3(minus(b, a), minus(c, a))));
    return (struct spherical_triangle){a, b, c, volume, 2 * atan2f(volume, 1 + dot3(a, b) + dot3(a, c) + dot3(b, c))};
}

/* Arvo's method in the form of Peters 2021, "BRDF Importance Sampling for Polygonal Lights": cut off the share x of
 * the solid angle with an arc from b, and go along that arc. */
INLINE vec3 sample_spherical_triangle(struct spherical_triangle seen, vec2 random)
{
    vec2 cut = on_circle(random.x * seen.solid_angle * (0.25f / PI));
    float of_a = seen.volume * cut.x - (dot3(seen.a, seen.c) + dot3(seen.b, seen.c)) * cut.y;
    vec3 halfway = normalised(plus_scaled(scaled(seen.a, of_a), seen.c, (1 + dot3(seen.a, seen.b)) * cut.y));
    vec3 chord = minus(minus(scaled(halfway, 2 * dot3(seen.a, halfway)), seen.a), seen.b);
    float depth = 0.5f * dot3(chord, chord), drop = depth * random.y;
    vec3 along = normalised(plus_scaled(chord, seen.b, depth));
    return normalised(plus_scaled(scaled(seen.b, 1 - drop), along, sqrtf(greater(drop * (2 - drop), 0.0f))));
}
