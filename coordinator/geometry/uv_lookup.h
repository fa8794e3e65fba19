/* From a place in the scene to its place on a page. */
#pragma once

#include "common/grouping.h"
#include "common/layout.h"
#include "kernels/surface.h"

/* Positive if the corners run from the x axis towards the y axis. */
static inline float doubled_area(const vec2 at[3])
{
    return (at[1].x - at[0].x) * (at[2].y - at[0].y) - (at[1].y - at[0].y) * (at[2].x - at[0].x);
}

/* From a point to weights on a triangle, and from those to the page by way of one of its facets. Either may lie
 * outside. */
vec2 barycentrics_under(struct corners corners, vec3 point);
vec2 uv_triangle_page_coords(const struct uv_triangle *uv_triangle, vec2 barycentrics);

struct uv_lookup {
    const struct layout *layout;
    struct buckets uv_triangles; /* by triangle */
};

struct uv_lookup uv_lookup_create(const struct layout *layout, size_t triangle_count);
void uv_lookup_free(struct uv_lookup *uv_lookup);

/* The facet that a spot lies in, or is least outside. NULL if its triangle has no lightmap. */
const struct uv_triangle *uv_lookup_triangle(const struct uv_lookup *uv_lookup, struct surface_point location);
