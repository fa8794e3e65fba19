/* Finds a hit's material and UV with one read. Without a shading record that takes the triangle, then its surface, and
 * then the attributes of three vertices. */
#pragma once

#include "kernels/material.h"
#include "kernels/world.h"

INLINE struct surface_interaction interaction_of_hit(const struct world *world, uint32_t triangle, vec2 barycentrics)
{
    if (world_has(world, FEATURE_SHADING_RECORDS)) {
        struct shading_record record = world->lighting.shading_records[triangle];
        if (record.material != NONE)
            return (struct surface_interaction){
                .material = world->scene.materials + record.material,
                .barycentrics = barycentrics,
                .uv = interpolate2(record.uvs[0], record.uvs[1], record.uvs[2], barycentrics)};
    }
    return interaction_at(&world->scene, world->scene.triangles[triangle], barycentrics);
}
