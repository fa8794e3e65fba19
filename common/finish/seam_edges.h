/* Finds seams: the edges where a surface continues smoothly in the scene but is split in the atlas. */
#pragma once

#include "common/layout.h"
#include "kernels/surface.h"

/* One side of a seam, which is a segment of a UV triangle's edge. */
struct seam_edge {
    uint32_t uv_triangle;
    uint32_t corner; /* the edge runs from this corner to the next */
    float from, to;  /* the segment's ends along the edge, from 0 to 1 */
    float size;      /* a texel's length along the edge, in scene units */
};

/* Two segments that coincide in the scene, `from` with `from` and `to` with `to`. */
struct seam {
    struct seam_edge sides[2];
};

/* Edges are matched by position, so seams are found across meshes, pages and T-junctions. The caller frees the
 * array. */
struct seam *find_seams(const struct scene *scene, const struct layout *layout, size_t *count);

static inline float page_distance(vec2 a, vec2 b)
{
    return sqrtf(square(b.x - a.x) + square(b.y - a.y));
}

/* A point on one side of a seam. */
struct seam_point {
    struct surface_point location;
    vec2 place; /* page coordinates, in texels */
};

/* `along` runs from 0 to 1. */
struct seam_point seam_edge_point(const struct layout *layout, struct seam_edge side, float along);

/* Returns the unit direction in the scene that is perpendicular to the edge and points into its triangle. */
vec3 seam_edge_inward(const struct scene *scene, const struct layout *layout, struct seam_edge side);

/* Whether the shading normals of both sides agree at a point of the seam, and both or neither have diffuse
 * transmission. */
bool seam_is_smooth(const struct scene *scene, const struct layout *layout, const struct seam *seam, float along);
