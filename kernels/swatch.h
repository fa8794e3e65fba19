/* A short way from a hit to its coat. The long one reads the triangle, then its surface, and then three paints. */
#pragma once

#include "kernels/material.h"
#include "kernels/world.h"

INLINE struct coat coat_of_hit(const struct world *world, uint32_t triangle, vec2 weights)
{
    if (world_has(world, FEATURE_SWATCHES)) {
        struct swatch swatch = world->lighting.swatches[triangle];
        if (swatch.material != NONE)
            return (struct coat){.material = world->scene.materials + swatch.material,
                                 .weights = weights,
                                 .uv = interpolate2(swatch.uvs[0], swatch.uvs[1], swatch.uvs[2], weights)};
    }
    return coat_at(&world->scene, world->scene.triangles[triangle], weights);
}
