/* A texel's footprint is the surface that it covers. These functions pick the points on it that rays are traced
 * from. */
#pragma once

#include "common/geometry/occluders.h"
#include "common/layout.h"

enum { CACHED_TRIANGLES = 16 };

/* The triangles that a thread has lately placed points on, since it places dozens on each. */
struct triangle_cache {
    uint32_t triangles[CACHED_TRIANGLES]; /* NONE for an empty slot */
    struct cached_triangle {
        struct spawn_triangle spawn;
        float doubled_area;
    } slots[CACHED_TRIANGLES];
};

/* A texel with its fragments, as a thread visits it. All of it is borrowed. */
struct texel_footprint {
    const struct occluders *occluders; /* the quickest for rays near this texel */
    struct triangle_cache *cache;
    const struct texel *texel;
    const struct fragment *fragments;
    uint32_t index; /* the texel's number among those of its page */
    size_t at;      /* its row-major index in that window */
};

#define WHOLE_COVERAGE 0.999f
#define TEXEL_REACH 0.9f /* from a texel's centre to its corners, in texels, with room for some stretch */

static inline bool footprint_is_whole(const struct texel_footprint *footprint)
{
    return footprint->texel->coverage >= WHOLE_COVERAGE;
}

/* Returns the point on the footprint that is nearest to its centroid. `curvature` receives the greatest distance from
 * its first unit normal to another. */
struct texel_point footprint_centre(const struct texel_footprint *footprint, float *curvature);

/* Finds the SITE_COUNT fixed points that a cut texel's samples may start from. */
void footprint_sites(const struct texel_footprint *footprint, float size, struct texel_point sites[SITE_COUNT]);

/* Returns the site that is nearest to the centroid of those with a bit in `chosen`, which must not be 0. */
int central_site(const struct texel_point sites[SITE_COUNT], unsigned chosen);

enum { RIM_COUNT = 4, MAX_SEGMENTS = 3, MAX_OUTLINE_POINTS = RIM_COUNT * (1 + MAX_SEGMENTS) };

/* Finds the rim: the footprint's four outermost corners, in order round it. They overshoot a little where their
 * triangle allows, so that a wall within rounding error of the texel's edge is found. */
void footprint_rim(const struct texel_footprint *footprint, const struct texel_point *centre,
                   struct texel_point rim[RIM_COUNT]);

/* Finds the same corners without the overshoot. `with_segments` adds the midpoint of each segment of the texel's
 * edge that lies between two walls, as where the corner of a room pokes into it. Returns the number of points. */
int footprint_outline(const struct texel_footprint *footprint, const struct texel_point *centre, bool with_segments,
                      struct texel_point outline[MAX_OUTLINE_POINTS]);

/* Finds points that represent where the texel's samples start: its valid `sites`, or its rim and centre if `sites`
 * is 0. Returns a mask of the entries of `points` that count. */
unsigned footprint_sample_origins(const struct texel_footprint *footprint, const struct texel_point *centre,
                                  unsigned sites, struct texel_point points[SITE_COUNT]);
