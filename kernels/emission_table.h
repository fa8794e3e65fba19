/* Samples the bright parts of an emissive triangle whose texture is mostly dark. Its table is a 2D distribution over
 * the unit square that sample_uniform_triangle maps to the triangle. */
#pragma once

#include "kernels/cdf.h"
#include "kernels/warps.h"
#include "kernels/world.h"

/* Its `side` is 0 if the triangle has none. The prototypes' triangles follow the others. */
INLINE struct emission_table emission_table_of(const struct world *world, triangle_id triangle)
{
    if (!world_has(world, FEATURE_EMISSION_TABLES) || !world->lighting.emission_table_count)
        return (struct emission_table){0, 0, 0};
    return world->lighting
        .emission_tables[(is_instanced(triangle) ? world->scene.triangle_count : 0) + (uint32_t)triangle];
}

/* Returns barycentrics. */
INLINE vec2 sample_emission_table(const struct world *world, struct emission_table table, vec2 random)
{
    const GLOBAL float *cdfs = world->lighting.emission_cdfs + table.first;
    uint32_t row = cdf_sample(cdfs, table.side, &random.x);
    uint32_t column = cdf_sample(cdfs + (row + 1) * table.side, table.side, &random.y);
    vec2 within = {clamped(random.x, 0.001f, 0.999f), clamped(random.y, 0.001f, 0.999f)}; /* clear of rounding */
    return sample_uniform_triangle((vec2){(row + within.x) / table.side, (column + within.y) / table.side});
}

/* The pdf of sample_emission_table, over that of uniform sampling. */
INLINE float emission_table_density(const struct world *world, struct emission_table table, vec2 barycentrics)
{
    const GLOBAL float *cdfs = world->lighting.emission_cdfs + table.first;
    float root = barycentrics.x + barycentrics.y, last = (float)table.side - 1;
    uint32_t row = (uint32_t)clamped(square(root) * table.side, 0.0f, last);
    uint32_t column = root > 0 ? (uint32_t)clamped(barycentrics.y / root * table.side, 0.0f, last) : 0;
    return square((float)table.side) * cdf_pmf(cdfs, row) * cdf_pmf(cdfs + (row + 1) * table.side, column);
}
