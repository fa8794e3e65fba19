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

static vec2 facet_weights(const struct facet *facet, vec2 barycentrics)
{
    const vec2 *at = facet->barycentrics;
    float area = doubled_area(at);
    return (vec2){doubled_area((vec2[]){at[0], barycentrics, at[2]}) / area,
                  doubled_area((vec2[]){at[0], at[1], barycentrics}) / area};
}

vec2 facet_place(const struct facet *facet, vec2 barycentrics)
{
    return interpolate2(facet->places[0], facet->places[1], facet->places[2], facet_weights(facet, barycentrics));
}

struct finder finder_create(const struct layout *layout, size_t triangle_count)
{
    uint32_t *keys = allocate(layout->facet_count, sizeof *keys);
    for (size_t i = 0; i < layout->facet_count; i++)
        keys[i] = layout->facets[i].triangle;
    struct finder finder = {layout, buckets_sort(keys, layout->facet_count, triangle_count)};
    free(keys);
    return finder;
}

void finder_free(struct finder *finder)
{
    buckets_free(&finder->facets);
}

const struct facet *finder_facet(const struct finder *finder, struct surface_point location)
{
    const struct facet *found = NULL;
    const uint32_t *start = &finder->facets.starts[location.triangle];
    float deepest = -INFINITY;
    for (uint32_t i = start[0]; i < start[1] && deepest < 0; i++) {
        const struct facet *facet = &finder->layout->facets[finder->facets.items[i]];
        vec2 barycentrics = facet_weights(facet, location.barycentrics);
        float depth = lesser(lesser(barycentrics.x, barycentrics.y), 1 - barycentrics.x - barycentrics.y);
        if (depth > deepest) {
            deepest = depth;
            found = facet;
        }
    }
    return found;
}
