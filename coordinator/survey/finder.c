#include "coordinator/survey/finder.h"

#include "common/memory.h"

vec2 weights_under(struct corners corners, vec3 point)
{
    vec3 face = face_vector(corners), arm = minus(point, corners.a);
    float area = length3(face);
    vec3 normal = scaled(face, 1 / area);
    return (vec2){dot3(cross3(arm, minus(corners.c, corners.a)), normal) / area,
                  dot3(cross3(minus(corners.b, corners.a), arm), normal) / area};
}

static vec2 facet_weights(const struct uv_triangle *uv_triangle, vec2 barycentrics)
{
    const vec2 *at = uv_triangle->barycentrics;
    float area = doubled_area(at);
    return (vec2){doubled_area((vec2[]){at[0], barycentrics, at[2]}) / area,
                  doubled_area((vec2[]){at[0], at[1], barycentrics}) / area};
}

vec2 facet_place(const struct uv_triangle *uv_triangle, vec2 barycentrics)
{
    return interpolate2(uv_triangle->page_coords[0], uv_triangle->page_coords[1], uv_triangle->page_coords[2],
                        facet_weights(uv_triangle, barycentrics));
}

struct finder finder_create(const struct layout *layout, size_t triangle_count)
{
    uint32_t *keys = allocate(layout->uv_triangle_count, sizeof *keys);
    for (size_t i = 0; i < layout->uv_triangle_count; i++)
        keys[i] = layout->uv_triangles[i].triangle;
    struct finder finder = {layout, buckets_sort(keys, layout->uv_triangle_count, triangle_count)};
    free(keys);
    return finder;
}

void finder_free(struct finder *finder)
{
    buckets_free(&finder->uv_triangles);
}

const struct uv_triangle *finder_facet(const struct finder *finder, struct surface_point location)
{
    const struct uv_triangle *found = NULL;
    const uint32_t *start = &finder->uv_triangles.starts[location.triangle];
    float deepest = -INFINITY;
    for (uint32_t i = start[0]; i < start[1] && deepest < 0; i++) {
        const struct uv_triangle *uv_triangle = &finder->layout->uv_triangles[finder->uv_triangles.items[i]];
        vec2 barycentrics = facet_weights(uv_triangle, location.barycentrics);
        float depth = lesser(lesser(barycentrics.x, barycentrics.y), 1 - barycentrics.x - barycentrics.y);
        if (depth > deepest) {
            deepest = depth;
            found = uv_triangle;
        }
    }
    return found;
}
