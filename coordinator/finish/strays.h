/* Bits of surface that a wall parts from every texel of their chart: the floor of a tiny nook, or a rim that shows
 * behind a wall. No sample starts there, so their light is taken from the other charts that they can see. */
#pragma once

#include "coordinator/finish/finish.h"
#include "coordinator/finish/taps.h"
#include "coordinator/survey/finder.h"

#define SEALED_SHARE 0.02f  /* a nook is darker than this share of the light beyond its walls */
#define SEALED_BREADTH 0.4f /* texels: a cavity that is narrower is not worth a dark patch round it */

struct stray {
    struct stand stand;
    vec3 outside; /* a point over the brightest texel that its lookups read */
    uint32_t page, chart;
    int x, y;      /* its texel */
    uint32_t taps; /* the set round that one which its lookups read */
};

struct strays {
    struct stray *items; /* owned */
    size_t count;
};

/* Whether a texel's light is enough brighter than a level to pass for a leak beside it. */
static inline bool outshines(const struct lightmap *map, size_t at, float level)
{
    return brightness(map->irradiance[at]) > 1.1f * level;
}

/* Darkens the texels that each stray reads to its own light, once all pages are filled. No seam may change them then.
 */
void shield_strays(const struct ground *ground, const struct finder *finder, const struct strays *strays,
                   uint32_t *const *owners, const struct lightmaps *lightmaps);
