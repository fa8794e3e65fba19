#include "coordinator/update/tile_bounds.h"

#include "common/geometry/uv_lookup.h"

struct box bounds_in_tile(const struct scene *scene, const struct uv_triangle *uv_triangle, const struct tile *tile,
                          float margin)
{
    struct corners corners = corners_of(scene, uv_triangle->triangle);
    const vec2 *on_page = uv_triangle->page_coords;
    vec3 at[3];
    for (int i = 0; i < 3; i++)
        at[i] = interpolate3(corners.a, corners.b, corners.c, uv_triangle->barycentrics[i]);
    float area = doubled_area(on_page);
    if (!isnormal(area))
        return box_empty();
    struct box square = box_empty(), whole = box_around(at[0], at[1], at[2], 0);
    for (uint32_t i = 0; i < 4; i++) {
        vec2 corner = {(float)(tile->x + i % 2 * TILE_SIDE), (float)(tile->y + (i >> 1) * TILE_SIDE)};
        vec3 point = interpolate3(at[0], at[1], at[2],
                                  (vec2){doubled_area((vec2[]){on_page[0], corner, on_page[2]}) / area,
                                         doubled_area((vec2[]){on_page[0], on_page[1], corner}) / area});
        square = box_joined(square, (struct box){point, point});
    }
    float texel = sqrtf(length3(cross3(minus(at[1], at[0]), minus(at[2], at[0]))) / fabsf(area));
    return box_widened((struct box){max3(square.low, whole.low), min3(square.high, whole.high)}, margin * texel);
}
