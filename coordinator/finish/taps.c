#include "coordinator/finish/taps.h"

#include "coordinator/survey/finder.h"

enum { FEELERS = 32, HALVINGS = 6 }; /* of the angle between two feelers, in search of a corner */

#define FEELER_REACH 1.5f   /* texels */
#define LEAST_WEIGHT 0.002f /* of a texel in a lookup, along either axis */
#define MOST_OVERHANG 0.5f  /* texels that a leaning wall's foot is followed beyond where a feeler meets it */

/* Rays along the surface from one stand. */
struct fan {
    const struct ground *ground;
    const struct parcel *parcel;
    const struct stand *stand;
    const struct uv_triangle *uv_triangle;
    uint32_t taps;
};

/* Where one of them ends. */
struct feeler {
    float turn;
    vec3 wall;  /* its normal, towards the stand; zero if the ray met none */
    vec2 place; /* on the page */
};

/* The largest facet of the stand's triangle round the parcel. All of them map that triangle onto the page alike. */
static const struct uv_triangle *facet_under(const struct layout *layout, const struct parcel *parcel,
                                             uint32_t triangle)
{
    const struct tile *tile = &layout->tiles[layout_tile_of(layout, parcel->index)];
    const struct uv_triangle *best = NULL;
    for (uint32_t i = 0; i < tile->uv_triangle_count; i++) {
        const struct uv_triangle *uv_triangle =
            &layout->uv_triangles[layout->tile_triangles[tile->first_tile_triangle + i]];
        if (uv_triangle->triangle == triangle && uv_triangle->chart == parcel->texel->chart
            && (!best || fabsf(doubled_area(uv_triangle->barycentrics)) > fabsf(doubled_area(best->barycentrics))))
            best = uv_triangle;
    }
    return best;
}

static uint32_t taps_of_place(const struct parcel *parcel, vec2 place)
{
    float x = place.x - 0.5f - (float)parcel->texel->x, y = place.y - 0.5f - (float)parcel->texel->y;
    uint32_t columns = 0, taps = 0;
    for (int i = 0; i < TAP_SIDE; i++)
        columns |= (uint32_t)(fabsf((float)(i - TAP_RADIUS) - x) < 1 - LEAST_WEIGHT) << i;
    for (int i = 0; i < TAP_SIDE; i++)
        taps |= fabsf((float)(i - TAP_RADIUS) - y) < 1 - LEAST_WEIGHT ? columns << i * TAP_SIDE : 0;
    return taps;
}

uint32_t taps_at(const struct plot *plot, const struct parcel *parcel, const struct stand *stand)
{
    const struct uv_triangle *uv_triangle = facet_under(plot->layout, parcel, stand->location.triangle);
    return taps_of_place(parcel, facet_place(uv_triangle, stand->location.barycentrics));
}

static struct feeler feel(struct fan *fan, float turn)
{
    const struct stand *stand = fan->stand;
    vec3 step = scaled(from_frame(frame_about(stand->normal), (vec3){cosf(turn), sinf(turn), 0}), stand->size);
    struct ray ray = ground_ray(fan->ground, stand, step, FEELER_REACH);
    ray.origin = plus_scaled(ray.origin, stand->normal, HAIR * stand->size);
    struct hit hit = ground_closest(fan->ground, ray);
    struct feeler feeler = {.turn = turn};
    if (hit.triangle == NONE)
        return feeler;
    feeler.wall = ground_facing_normal(fan->ground, ray, hit);
    float overhang = HAIR * stand->size * dot3(feeler.wall, stand->normal) / dot3(feeler.wall, step);
    vec3 foot = plus_scaled(stand->position, step, hit.distance + clamped(overhang, 0, MOST_OVERHANG));
    feeler.place =
        facet_place(fan->uv_triangle, weights_under(ground_corners(fan->ground, stand->location.triangle), foot));
    fan->taps |= taps_of_place(fan->parcel, feeler.place);
    return feeler;
}

/* Between two feelers there may be a corner, the end of a wall, or a stretch of it that one more texel is read from. */
static void feel_between(struct fan *fan, struct feeler a, struct feeler b, int halvings)
{
    if (!halvings || !(dot3(a.wall, a.wall) + dot3(b.wall, b.wall) > 0))
        return;
    uint32_t one = taps_of_place(fan->parcel, a.place), other = taps_of_place(fan->parcel, b.place);
    if (one == other && dot3(a.wall, b.wall) > 0.9f)
        return;
    struct feeler middle = feel(fan, (a.turn + b.turn) / 2);
    feel_between(fan, a, middle, halvings - 1);
    feel_between(fan, middle, b, halvings - 1);
}

uint32_t taps_at_walls(const struct plot *plot, const struct parcel *parcel, const struct stand *stand)
{
    struct fan fan = {plot->ground, parcel, stand, facet_under(plot->layout, parcel, stand->location.triangle), 0};
    struct feeler last = feel(&fan, 0);
    for (int i = 1; i <= FEELERS; i++) {
        struct feeler next = feel(&fan, 2 * PI * (float)i / FEELERS);
        feel_between(&fan, last, next, HALVINGS);
        last = next;
    }
    return fan.taps;
}
