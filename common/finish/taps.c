#include "common/finish/taps.h"

#include "common/geometry/uv_lookup.h"

enum { PROBE_RAYS = 32, HALVINGS = 6 }; /* of the angle between two probe rays, in search of a corner */

/* Among leaves or rubble every ray meets another face, and there are no corners to find. So the search is left out if
 * so many neighbouring rays meet different walls, and it has only so many rays between two of them. */
enum { MOST_CORNERS = 8, MOST_RAYS_BETWEEN = 3 * HALVINGS };

#define PROBE_LENGTH 1.5f /* texels */
#define MIN_WEIGHT 0.002f /* of a texel in a lookup, along either axis */
#define MAX_OVERHANG 0.5f /* texels that a leaning wall's foot is followed beyond where a probe ray meets it */

/* Rays along the surface from one point. */
struct probe_fan {
    const struct occluders *occluders;
    const struct texel_footprint *footprint;
    const struct texel_point *point;
    const struct uv_triangle *uv_triangle;
    uint32_t taps;
    int rays_left; /* for the search between two probe rays */
};

/* Where one of them ends. */
struct probe_ray {
    float turn;
    vec3 wall;  /* its normal, towards the point; zero if the ray met none */
    vec2 place; /* on the page */
};

/* The largest UV triangle of the scene triangle in the texel's tile. All of them map that triangle onto the page alike.
 */
static const struct uv_triangle *uv_triangle_under(const struct gbuffer *gbuffer,
                                                   const struct texel_footprint *footprint, uint32_t triangle)
{
    const struct layout *layout = gbuffer->layout;
    const struct tile *tile = &layout->tiles[gbuffer_tile_of(gbuffer, footprint->index)];
    const struct uv_triangle *best = NULL;
    for (uint32_t i = 0; i < tile->uv_triangle_count; i++) {
        const struct uv_triangle *uv_triangle =
            &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + i]];
        if (uv_triangle->triangle == triangle && uv_triangle->chart == footprint->texel->chart
            && (!best || fabsf(doubled_area(uv_triangle->barycentrics)) > fabsf(doubled_area(best->barycentrics))))
            best = uv_triangle;
    }
    return best;
}

static uint32_t taps_of_place(const struct texel_footprint *footprint, vec2 place)
{
    float x = place.x - 0.5f - (float)footprint->texel->x, y = place.y - 0.5f - (float)footprint->texel->y;
    uint32_t columns = 0, taps = 0;
    for (int i = 0; i < TAP_SIDE; i++)
        columns |= (uint32_t)(fabsf((float)(i - TAP_RADIUS) - x) < 1 - MIN_WEIGHT) << i;
    for (int i = 0; i < TAP_SIDE; i++)
        taps |= fabsf((float)(i - TAP_RADIUS) - y) < 1 - MIN_WEIGHT ? columns << i * TAP_SIDE : 0;
    return taps;
}

uint32_t taps_at(const struct gbuffer *gbuffer, const struct texel_footprint *footprint,
                 const struct texel_point *point)
{
    const struct uv_triangle *uv_triangle = uv_triangle_under(gbuffer, footprint, point->location.triangle);
    return taps_of_place(footprint, uv_triangle_page_coords(uv_triangle, point->location.barycentrics));
}

static struct probe_ray trace_probe(struct probe_fan *fan, float turn)
{
    const struct texel_point *point = fan->point;
    vec3 step = scaled(from_frame(frame_about(point->normal), (vec3){cosf(turn), sinf(turn), 0}), point->size);
    struct ray ray = occluders_ray_from(fan->occluders, point, step, PROBE_LENGTH);
    ray.origin = plus_scaled(ray.origin, point->normal, TEXEL_EPSILON * point->size);
    struct hit hit = occluders_closest(fan->occluders, ray);
    struct probe_ray probe = {.turn = turn};
    if (hit.triangle == NONE)
        return probe;
    probe.wall = occluders_facing_normal(fan->occluders, ray, hit);
    float overhang = TEXEL_EPSILON * point->size * dot3(probe.wall, point->normal) / dot3(probe.wall, step);
    vec3 foot = plus_scaled(point->position, step, hit.distance + clamped(overhang, 0, MAX_OVERHANG));
    probe.place = uv_triangle_page_coords(
        fan->uv_triangle, barycentrics_under(occluders_corners(fan->occluders, point->location.triangle), foot));
    fan->taps |= taps_of_place(fan->footprint, probe.place);
    return probe;
}

/* Between two probe rays there may be a corner, the end of a wall, or a stretch of it that one more texel is read from.
 */
static void bisect_probes(struct probe_fan *fan, struct probe_ray a, struct probe_ray b, int halvings)
{
    if (!halvings || !fan->rays_left || !(dot3(a.wall, a.wall) + dot3(b.wall, b.wall) > 0))
        return;
    uint32_t one = taps_of_place(fan->footprint, a.place), other = taps_of_place(fan->footprint, b.place);
    if (one == other && dot3(a.wall, b.wall) > 0.9f)
        return;
    fan->rays_left--;
    struct probe_ray middle = trace_probe(fan, (a.turn + b.turn) / 2);
    bisect_probes(fan, a, middle, halvings - 1);
    bisect_probes(fan, middle, b, halvings - 1);
}

uint32_t taps_at_walls(const struct gbuffer *gbuffer, const struct texel_footprint *footprint,
                       const struct texel_point *point)
{
    struct probe_fan fan = {footprint->occluders, footprint, point,
                            .uv_triangle = uv_triangle_under(gbuffer, footprint, point->location.triangle)};
    struct probe_ray probes[PROBE_RAYS + 1] = {trace_probe(&fan, 0)};
    int corners = 0;
    for (int i = 1; i <= PROBE_RAYS; i++) {
        probes[i] = trace_probe(&fan, 2 * PI * (float)i / PROBE_RAYS);
        float alike = dot3(probes[i - 1].wall, probes[i].wall);
        corners += alike <= 0.9f && length3(probes[i - 1].wall) > 0 && length3(probes[i].wall) > 0;
    }
    for (int i = 0; i < PROBE_RAYS && corners <= MOST_CORNERS; i++) {
        fan.rays_left = MOST_RAYS_BETWEEN;
        bisect_probes(&fan, probes[i], probes[i + 1], HALVINGS);
    }
    return fan.taps;
}
