/* Aims some continuation rays at bright spots: small openings to the sky, and the hot spots of lamps that are close to
 * a surface. No shadow ray finds their light, and they are too small for the guide's directions. */
#pragma once

#include "kernels/guide.h"
#include "kernels/warps.h"

/* The cone that one of a spot's spheres fills. */
struct spot_cone {
    vec3 axis;
    float depth; /* 1 - cos(half angle); 2 from inside the sphere */
};

INLINE struct spot_cone spot_cone(struct bright_spot spot, uint32_t level, vec3 from)
{
    vec3 to_centre = minus(spot.centre, from);
    float radius = spot.radius * (float)(1u << 2 * level);
    float sine_squared = greater(square(radius) / dot3(to_centre, to_centre), 1e-9f);
    if (!(sine_squared < 1))
        return (struct spot_cone){{0, 1, 0}, 2};
    return (struct spot_cone){normalised(to_centre), sine_squared / (1 + sqrtf(1 - sine_squared))};
}

/* Samples one of the spot's spheres, and a uniform direction in its cone. */
INLINE vec3 sample_bright_spot(struct bright_spot spot, vec3 from, vec2 random)
{
    float place = random.x * (float)spot.levels;
    uint32_t level = (uint32_t)lesser(place, (float)spot.levels - 1);
    struct spot_cone cone = spot_cone(spot, level, from);
    return sample_uniform_cone(cone.axis, cone.depth, (vec2){lesser(place - (float)level, BELOW_ONE), random.y});
}

/* Its pdf, per steradian. Cones are tested by the chord, which stays precise when they are narrow. */
INLINE float bright_spot_pdf(struct bright_spot spot, vec3 from, vec3 direction)
{
    float pdf = 0;
    for (uint32_t level = 0; level < spot.levels; level++) {
        struct spot_cone cone = spot_cone(spot, level, from);
        vec3 chord = minus(direction, cone.axis);
        pdf += dot3(chord, chord) <= 2.002f * cone.depth ? 1 / (2 * PI * cone.depth) : 0;
    }
    return pdf / (float)spot.levels;
}

/* Returns NULL where no ray is aimed at a spot. */
INLINE const GLOBAL struct guide_aim *aim_of(const struct world *world, const GLOBAL struct guide_cell *cell)
{
    if (!world_has(world, FEATURE_BRIGHT_SPOTS) || !world->guide.aim_count || !cell)
        return 0;
    const GLOBAL struct guide_aim *aim = world->guide.aims + (cell - world->guide.cells);
    return aim->cdf[AIM_SIZE - 1] > 0 ? aim : 0;
}

/* The probability that a ray is aimed at any spot. */
INLINE float aim_probability(const GLOBAL struct guide_aim *aim)
{
    return aim->cdf[AIM_SIZE - 1];
}

/* `random.x` must be under aim_probability. */
INLINE vec3 sample_aim(const struct world *world, const GLOBAL struct guide_aim *aim, vec3 from, vec2 random)
{
    uint32_t place = cdf_sample(aim->cdf, AIM_SIZE, &random.x);
    return sample_bright_spot(world->guide.spots[aim->spots[place]], from, random);
}

/* The pdf of sample_aim, times aim_probability. */
INLINE float aim_pdf(const struct world *world, const GLOBAL struct guide_aim *aim, vec3 from, vec3 direction)
{
    float pdf = 0;
    for (uint32_t place = 0; place < AIM_SIZE && cdf_pmf(aim->cdf, place) > 0; place++)
        pdf += cdf_pmf(aim->cdf, place) * bright_spot_pdf(world->guide.spots[aim->spots[place]], from, direction);
    return pdf;
}
