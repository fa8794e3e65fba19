/* Where a surface goes on smoothly in space and is cut in the atlas. */
#pragma once

#include "common/layout.h"
#include "kernels/surface.h"

/* A stretch of a facet's edge. */
struct seam_edge {
    uint32_t uv_triangle;
    uint32_t corner; /* the edge runs from this one to the next */
    float from, to;  /* shares of the way along it */
    float size;      /* of a texel along it */
};

/* Two stretches that lie on each other, `from` on `from` and `to` on `to`. */
struct seam {
    struct seam_edge sides[2];
};

/* Edges are matched by where they lie, so meshes, pages and T-junctions make no difference. The caller frees them. */
struct seam *find_seams(const struct scene *scene, const struct layout *layout, size_t *count);

static inline float page_distance(vec2 a, vec2 b)
{
    return sqrtf(square(b.x - a.x) + square(b.y - a.y));
}

/* A place on a selvage. */
struct seam_point {
    struct surface_point location;
    vec2 place; /* on the page */
};

/* `along` runs from 0 to 1. */
struct seam_point seam_edge_point(const struct layout *layout, struct seam_edge side, float along);

/* The direction in space from the edge into its facet, at right angles. */
vec3 seam_edge_inward(const struct scene *scene, const struct layout *layout, struct seam_edge side);

/* Whether the interpolated normals of both sides agree there. */
bool seam_is_smooth(const struct scene *scene, const struct layout *layout, const struct seam *seam, float along);
