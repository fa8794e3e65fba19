/* Places on the surface that one texel holds. */
#pragma once

#include "common/layout.h"
#include "coordinator/geometry/occluders.h"

/* A texel with the pieces of surface that it holds. */
struct texel_footprint {
    const struct texel *texel;
    const struct fragment *fragments;
    uint32_t index; /* in the layout */
    size_t at;      /* on the page, by rows */
};

static inline bool footprint_is_whole(const struct texel_footprint *footprint)
{
    return footprint->texel->coverage >= 0.999f;
}

/* The place on it that is nearest to its centre of area. */
struct texel_point footprint_centre(const struct occluders *occluders, const struct texel_footprint *footprint);

void footprint_sites(const struct occluders *occluders, const struct texel_footprint *footprint, float size,
                     struct texel_point sites[SITE_COUNT]);

/* The one nearest to the middle of those that have a bit in `chosen`, which is not 0. */
int central_site(const struct texel_point sites[SITE_COUNT], unsigned chosen);

enum { RIM_COUNT = 4, MAX_SEGMENTS = 3, MAX_OUTLINE_POINTS = RIM_COUNT * (1 + MAX_SEGMENTS) };

/* The texel's outermost corners on the surface, in order round it. They go a little too far where their triangle does,
 * so that a wall is found which stands within rounding of the texel's edge. */
void footprint_rim(const struct occluders *occluders, const struct texel_footprint *footprint,
                   const struct texel_point *centre, struct texel_point rim[RIM_COUNT]);

/* The same corners exactly. `with_segments` adds a place on each stretch of the texel's edge that lies between two
 * walls, as where the corner of a room pokes into it. Returns how many places there are. */
int footprint_outline(const struct occluders *occluders, const struct texel_footprint *footprint,
                      const struct texel_point *centre, bool with_segments,
                      struct texel_point outline[MAX_OUTLINE_POINTS]);

/* Places that stand for where the texel's samples start: the `sites` of its footing, or without any its rim and anchor.
 * Returns a bit for each of `stands` that is one. */
unsigned footprint_sample_origins(const struct occluders *occluders, const struct texel_footprint *footprint,
                                  const struct texel_point *centre, unsigned sites,
                                  struct texel_point points[SITE_COUNT]);
