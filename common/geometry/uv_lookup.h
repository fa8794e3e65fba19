/* Maps a point on a scene triangle to its coordinates on a lightmap page. */
#pragma once

#include "common/grouping.h"
#include "common/layout.h"
#include "kernels/surface.h"

/* Returns twice a triangle's signed area, which is positive if the corners turn from the x axis towards the y
 * axis. */
static inline float doubled_area(const vec2 at[3])
{
    return (at[1].x - at[0].x) * (at[2].y - at[0].y) - (at[1].y - at[0].y) * (at[2].x - at[0].x);
}

/* Returns the barycentrics of a point's projection onto a triangle's plane. They may lie outside the triangle. */
vec2 barycentrics_under(struct corners corners, vec3 point);
/* Maps barycentrics on the scene triangle to page coordinates, in texels. It extrapolates outside the UV
 * triangle. */
vec2 uv_triangle_page_coords(const struct uv_triangle *uv_triangle, vec2 barycentrics);

/* An index from each scene triangle to its UV triangles. It borrows the layout. */
struct uv_lookup {
    const struct layout *layout;
    struct buckets uv_triangles; /* grouped by scene triangle */
};

struct uv_lookup uv_lookup_create(const struct layout *layout, size_t triangle_count);
void uv_lookup_free(struct uv_lookup *uv_lookup);

/* Returns the UV triangle that contains a point, or else the one that it is least outside. Returns NULL if the
 * point's triangle has no lightmap. */
const struct uv_triangle *uv_lookup_triangle(const struct uv_lookup *uv_lookup, triangle_id triangle, vec2 place);
