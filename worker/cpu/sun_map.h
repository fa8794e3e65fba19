/* A conservative shadow map, which is the occluder cache for the brightest sun. Each cell holds the height under which
 * one opaque triangle surely shades all of it. Like surely_blocks, it changes no bit of the result. */
#pragma once

#include <stdlib.h>

#include "kernels/ray.h"
#include "kernels/world.h"

enum { SUN_MAP_STEP = 8 }; /* in cells of height: how far a guess at a shadow's top may be off */

/* Lengths are in cells, and z rises towards the sun. */
struct sun_map {
    struct frame frame; /* scaled from scene units to cells */
    vec3 offset;
    float slope; /* the most that a ray to the sun moves along x or y for each step up */
    int32_t width, height;
    uint16_t *tops; /* owned, or NULL for no sun; 0 where nothing is sure, as in all the outermost cells */
};

void sun_map_build(const struct world *world, struct sun_map *map);
void sun_map_free(struct sun_map *map);

INLINE vec3 along_frame(struct frame frame, vec3 vector)
{
    return (vec3){dot3(frame.x, vector), dot3(frame.y, vector), dot3(frame.z, vector)};
}

INLINE vec3 sun_map_place(const struct sun_map *map, vec3 position)
{
    return plus(along_frame(map->frame, position), map->offset);
}

INLINE int32_t sun_map_cell(const struct sun_map *map, vec3 place)
{
    return (int32_t)clamped(place.y, 0, (float)map->height - 1) * map->width
           + (int32_t)clamped(place.x, 0, (float)map->width - 1);
}

/* A ray to the sun's rim drifts sideways, so the top of the cell that it starts in is only a guess at its occluder's
 * height. Returns the cell that the ray is in at that height. */
INLINE int32_t sun_map_cell_at(const struct sun_map *map, vec3 place, vec3 direction, int32_t guess)
{
    return sun_map_cell(map, plus_scaled(place, direction, ((float)guess - place.z) / direction.z));
}

/* Returns the height that a ray starts at. If it is not a ray to this sun, or starts lower than the map's error bounds
 * allow for, returns a height over every top. */
INLINE int32_t sun_map_start(const struct sun_map *map, vec3 place, vec3 direction, float t_max)
{
    bool fits =
        (t_max == FAR) & (greater(fabsf(direction.x), fabsf(direction.y)) < map->slope * direction.z) & (place.z >= 0);
    return (int32_t)clamped(fits ? place.z : FAR, 0, UINT16_MAX);
}

INLINE bool sun_map_blocks(int32_t start, int32_t guess, int32_t top)
{
    return (start < top) & (abs(top - guess) <= SUN_MAP_STEP);
}
