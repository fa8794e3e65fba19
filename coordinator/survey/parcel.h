/* Places on the surface that one texel holds. */
#pragma once

#include "common/layout.h"
#include "coordinator/survey/ground.h"

/* A texel with the pieces of surface that it holds. */
struct parcel {
    const struct texel *texel;
    const struct fragment *fragments;
    uint32_t index; /* in the layout */
    size_t at;      /* on the page, by rows */
};

static inline bool parcel_is_whole(const struct parcel *parcel)
{
    return parcel->texel->coverage >= 0.999f;
}

/* The place on it that is nearest to its centre of area. */
struct stand parcel_middle(const struct ground *ground, const struct parcel *parcel);

void parcel_sites(const struct ground *ground, const struct parcel *parcel, float size, struct stand sites[SITE_COUNT]);

/* The one nearest to the middle of those that have a bit in `chosen`, which is not 0. */
int central_site(const struct stand sites[SITE_COUNT], unsigned chosen);

enum { RIM_COUNT = 4, MOST_STRETCHES = 3, MOST_OUTLINE = RIM_COUNT * (1 + MOST_STRETCHES) };

/* The texel's outermost corners on the surface, in order round it. They go a little too far where their triangle does,
 * so that a wall is found which stands within rounding of the texel's edge. */
void parcel_rim(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                struct stand rim[RIM_COUNT]);

/* The same corners exactly. `with_stretches` adds a place on each stretch of the texel's edge that lies between two
 * walls, as where the corner of a room pokes into it. Returns how many places there are. */
int parcel_outline(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                   bool with_stretches, struct stand outline[MOST_OUTLINE]);

/* Places that stand for where the texel's samples start: the `sites` of its footing, or without any its rim and anchor.
 * Returns a bit for each of `stands` that is one. */
unsigned parcel_starts(const struct ground *ground, const struct parcel *parcel, const struct stand *anchor,
                       unsigned sites, struct stand stands[SITE_COUNT]);
