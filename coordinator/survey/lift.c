#include "coordinator/survey/lift.h"

#include "common/memory.h"
#include "common/parallel.h"

#define HARMLESS_LIFT 0.25f /* texels: it moves no shadow enough to see */
#define HEXAGON_TILT 0.84f  /* the cosine between a face and its normals, on the coarsest body that passes for round */
#define HILLSIDE_TILT 0.94f /* likewise for an open surface: smoothing over a hard edge tilts them more */
#define LEAST_DEPTH 1.2f    /* of a round body, in the radii that its normals imply */

enum { UNJUDGED, FLAT, ROUND };

static vec3 lift_at(const struct scene *scene, struct surface_point location)
{
    struct triangle triangle = scene->triangles[location.triangle];
    return curvature_lift(scene, triangle, triangle_corners(scene, triangle), location.barycentrics);
}

static float highest_lift(const struct scene *scene, uint32_t triangle)
{
    static const vec2 middles[] = {{0.5f, 0}, {0, 0.5f}, {0.5f, 0.5f}};
    struct corners corners = triangle_corners(scene, scene->triangles[triangle]);
    float highest = 0;
    for (size_t i = 0; i < COUNT_OF(middles); i++) {
        vec3 lift = curvature_lift(scene, scene->triangles[triangle], corners, middles[i]);
        highest = greater(dot3(lift, lift), highest);
    }
    return sqrtf(highest);
}

static void measure_bulges(void *context, size_t first, size_t end)
{
    const struct bulges *bulges = context;
    for (size_t i = first; i < end; i++)
        bulges->heights[i] = highest_lift(bulges->ground->scene, i);
}

struct bulges bulges_measure(const struct ground *ground)
{
    struct bulges bulges = {ground, allocate(ground->scene->triangle_count, sizeof(float)),
                            allocate(ground->scene->triangle_count, 1)};
    parallel_for(ground->scene->triangle_count, 1 << 12, measure_bulges, &bulges);
    return bulges;
}

void bulges_free(struct bulges *bulges)
{
    free(bulges->heights);
    free(bulges->verdicts);
    *bulges = (struct bulges){0};
}

/* Normals that were smoothed over the edges of a slab describe a body far rounder than the one behind them. */
static bool is_really_round(const struct ground *ground, uint32_t triangle, float highest)
{
    const struct scene *scene = ground->scene;
    struct corners corners = triangle_corners(scene, scene->triangles[triangle]);
    vec3 face = normalised(face_vector(corners));
    float tilt = 1;
    for (int i = 0; i < 3; i++) {
        vec3 normal = scene->normals[scene->triangles[triangle].corners[i]];
        tilt = dot3(normal, normal) > 0 ? lesser(dot3(normal, face), tilt) : tilt;
    }
    if (tilt < HEXAGON_TILT)
        return false;
    vec3 inward = scaled(face, -1);
    struct ray ray = {.origin = spawn_point_on(corners, (vec2){1.0f / 3, 1.0f / 3}, inward).position,
                      .direction = inward,
                      .t_max = FAR};
    struct hit hit = ground_closest(ground, ray);
    bool closed =
        ground_hit_back(ground, ray, hit) && ground_object(ground, hit.triangle) == ground_object(ground, triangle);
    return closed ? hit.distance * (1 - square(tilt)) >= LEAST_DEPTH * highest : tilt >= HILLSIDE_TILT;
}

static bool is_trusted(const struct bulges *bulges, uint32_t triangle)
{
    if (bulges->verdicts[triangle] == UNJUDGED)
        bulges->verdicts[triangle] =
            is_really_round(bulges->ground, triangle, bulges->heights[triangle]) ? ROUND : FLAT;
    return bulges->verdicts[triangle] == ROUND;
}

/* The share of their lift that the texel's triangles can be trusted with. `highest` gets the longest that is left. */
static float trusted_share(const struct bulges *bulges, const struct parcel *parcel, float size, float *highest)
{
    float share = 1, harmless = HARMLESS_LIFT * size;
    *highest = 0;
    for (uint32_t i = 0; i < parcel->texel->fragment_count; i++) {
        uint32_t triangle = parcel->fragments[i].triangle & ~FRAGMENT_PARALLELOGRAM;
        float height = bulges->heights[triangle];
        if (height * share > harmless && !is_trusted(bulges, triangle))
            share = harmless / height;
        *highest = greater(height, *highest);
    }
    *highest *= share;
    return share;
}

/* A sample stops half way to whatever is over it. */
static float clear_share(const struct ground *ground, const struct stand *stand, float share)
{
    struct ray ray = ground_ray(ground, stand, lift_at(ground->scene, stand->location), 2 * share);
    if (!(dot3(ray.direction, ray.direction) > 0))
        return share;
    struct hit hit = ground_closest(ground, ray);
    return hit.triangle == NONE ? share : hit.distance / 2;
}

uint8_t find_lift(const struct bulges *bulges, const struct parcel *parcel, const struct stand *anchor, bool hemmed,
                  unsigned sites)
{
    const struct ground *ground = bulges->ground;
    float highest, share = trusted_share(bulges, parcel, anchor->size, &highest);
    if (highest < 0x1p-12f * anchor->size)
        return 0;
    struct stand stands[SITE_COUNT];
    unsigned chosen = 0;
    if (sites || hemmed || highest > HAIR * anchor->size)
        chosen = parcel_starts(ground, parcel, anchor, sites, stands);
    for (int i = 0; i < SITE_COUNT; i++)
        if (chosen >> i & 1)
            share = clear_share(ground, &stands[i], share);
    return (uint8_t)(share * FULL_LIFT);
}
