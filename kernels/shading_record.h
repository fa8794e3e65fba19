/* Finds a hit's material and UV with one read. Without a shading record that takes the triangle, then its surface, and
 * then the attributes of three vertices. */
#pragma once

#include "kernels/material.h"
#include "kernels/world.h"

/* The records of the prototypes' triangles follow those of the others. */
INLINE const GLOBAL struct shading_record *shading_record_of(const struct world *world, triangle_id triangle)
{
    return world->lighting.shading_records + (is_instanced(triangle) ? world->scene.triangle_count : 0)
           + (uint32_t)triangle;
}

INLINE struct surface_interaction interaction_of_hit(const struct world *world, triangle_id triangle, vec2 barycentrics)
{
    if (world_has(world, FEATURE_SHADING_RECORDS)) {
        struct shading_record record = *shading_record_of(world, triangle);
        if (record.material != NONE)
            return (struct surface_interaction){
                .material = world->scene.materials + record.material,
                .barycentrics = barycentrics,
                .uv = interpolate2(record.uvs[0], record.uvs[1], record.uvs[2], barycentrics)};
    }
    return interaction_of(&world->scene, triangle, barycentrics);
}
