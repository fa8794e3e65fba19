#include "common/geometry/uv_lookup.h"

#include <assert.h>

#include "common/memory.h"

vec2 barycentrics_under(struct corners corners, vec3 point)
{
    vec3 face = face_vector(corners), arm = minus(point, corners.a);
    float area = length3(face);
    vec3 normal = scaled(face, 1 / area);
    return (vec2){dot3(cross3(arm, minus(corners.c, corners.a)), normal) / area,
                  dot3(cross3(minus(corners.b, corners.a), arm), normal) / area};
}

/* Converts barycentrics on the scene triangle to barycentrics on one of its UV triangles. */
static vec2 local_barycentrics(const struct uv_triangle *uv_triangle, vec2 barycentrics)
{
    const vec2 *at = uv_triangle->barycentrics;
    float area = doubled_area(at);
    return (vec2){doubled_area((vec2[]){at[0], barycentrics, at[2]}) / area,
                  doubled_area((vec2[]){at[0], at[1], barycentrics}) / area};
}

vec2 uv_triangle_page_coords(const struct uv_triangle *uv_triangle, vec2 barycentrics)
{
    return interpolate2(uv_triangle->page_coords[0], uv_triangle->page_coords[1], uv_triangle->page_coords[2],
                        local_barycentrics(uv_triangle, barycentrics));
}

struct uv_lookup uv_lookup_create(const struct layout *layout, size_t triangle_count)
{
    uint32_t *keys = allocate(layout->uv_triangle_count, sizeof *keys);
    for (size_t i = 0; i < layout->uv_triangle_count; i++)
        keys[i] = layout->uv_triangles[i].triangle;
    struct uv_lookup uv_lookup = {layout, buckets_sort(keys, layout->uv_triangle_count, triangle_count)};
    free(keys);
    return uv_lookup;
}

void uv_lookup_free(struct uv_lookup *uv_lookup)
{
    buckets_free(&uv_lookup->uv_triangles);
}

const struct uv_triangle *uv_lookup_triangle(const struct uv_lookup *uv_lookup, triangle_id triangle, vec2 place)
{
    assert(triangle != NONE);
    if (is_instanced(triangle))
        return NULL;
    const struct uv_triangle *found = NULL;
    const uint32_t *start = &uv_lookup->uv_triangles.starts[triangle];
    float deepest = -INFINITY;
    for (uint32_t i = start[0]; i < start[1] && deepest < 0; i++) {
        const struct uv_triangle *uv_triangle = &uv_lookup->layout->uv_triangles[uv_lookup->uv_triangles.items[i]];
        vec2 barycentrics = local_barycentrics(uv_triangle, place);
        float depth = lesser(lesser(barycentrics.x, barycentrics.y), 1 - barycentrics.x - barycentrics.y);
        if (depth > deepest) {
            deepest = depth;
            found = uv_triangle;
        }
    }
    return found;
}
