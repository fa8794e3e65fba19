/* A sliver is a bit of surface that a wall separates from every texel of their chart: the floor of a tiny nook, or a
 * rim that shows behind a wall. No sample starts there, so their light is taken from the other charts that they can
 * see. */
#pragma once

#include "common/finish/finish.h"
#include "common/finish/taps.h"
#include "common/geometry/uv_lookup.h"

#define SEALED_MAX_RATIO 0.02f /* a nook is darker than this share of the light beyond its walls */
#define SEALED_MIN_WIDTH 0.4f  /* texels: a cavity that is narrower is not worth a dark patch round it */

struct sliver {
    struct texel_point point;
    vec3 outside; /* a point over the brightest texel that its lookups read */
    uint32_t page, chart;
    int x, y;      /* its texel */
    uint32_t taps; /* the set round that one which its lookups read */
};

struct slivers {
    struct sliver *items; /* owned */
    size_t count;
};

/* Whether a texel's light is enough brighter than a level to pass for a leak beside it. */
static inline bool is_brighter_than(const struct lightmap *map, size_t at, float level)
{
    return brightness(map->irradiance[at]) > 1.1f * level;
}

/* Darkens the texels that lookups on each sliver read to the sliver's own light, once all pages are filled. Stitching
 * then leaves those texels alone. */
void fix_sliver_leaks(const struct occluders *occluders, const struct uv_lookup *uv_lookup,
                      const struct slivers *slivers, uint32_t *const *owners, const struct lightmaps *lightmaps);
