#include "common/survey/curvature_lift.h"

#include "common/memory.h"
#include "common/parallel.h"

#define HARMLESS_LIFT 0.25f /* in texels; so small a lift moves no shadow visibly */
#define HEXAGON_TILT 0.84f  /* the least cosine between a face and its normals on a closed, round shape */
#define HILLSIDE_TILT 0.94f /* the same for an open surface; smoothing over a hard edge tilts them more */
#define MIN_DEPTH 1.2f      /* a round shape's least thickness, in the radii that its normals imply */

enum { UNTESTED, FLAT, ROUND };

static vec3 lift_at(const struct scene *scene, struct surface_point location)
{
    struct triangle triangle = scene->triangles[location.triangle];
    return curvature_lift(scene, triangle, triangle_corners(scene, triangle), location.barycentrics);
}

static float highest_lift(const struct scene *scene, uint32_t triangle)
{
    static const vec2 middles[] = {{0.5f, 0}, {0, 0.5f}, {0.5f, 0.5f}};
    struct corners corners = corners_of(scene, triangle);
    float highest = 0;
    for (size_t i = 0; i < COUNT_OF(middles); i++) {
        vec3 lift = curvature_lift(scene, scene->triangles[triangle], corners, middles[i]);
        highest = greater(dot3(lift, lift), highest);
    }
    return sqrtf(highest);
}

static void measure_heights(void *context, size_t first, size_t end)
{
    const struct curvature *curvature = context;
    for (size_t i = first; i < end; i++)
        curvature->heights[i] = highest_lift(curvature->occluders->scene, i);
}

struct curvature curvature_measure(const struct occluders *occluders)
{
    struct curvature curvature = {occluders, allocate(occluders->scene->triangle_count, sizeof(float)),
                                  allocate(occluders->scene->triangle_count, 1)};
    parallel_for(occluders->scene->triangle_count, 1 << 12, measure_heights, &curvature);
    return curvature;
}

void curvature_free(struct curvature *curvature)
{
    free(curvature->heights);
    free(curvature->roundness);
    *curvature = (struct curvature){0};
}

/* Normals that were smoothed over the edges of a slab describe a far rounder shape than the real one, so this
 * compares the shape's thickness with their curvature. */
static bool is_really_round(const struct occluders *occluders, uint32_t triangle, float highest)
{
    const struct scene *scene = occluders->scene;
    struct corners corners = corners_of(scene, triangle);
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
    struct hit hit = occluders_closest(occluders, ray);
    bool closed = occluders_hit_back(occluders, ray, hit)
                  && occluders_object(occluders, hit.triangle) == occluders_object(occluders, triangle);
    return closed ? hit.distance * (1 - square(tilt)) >= MIN_DEPTH * highest : tilt >= HILLSIDE_TILT;
}

/* Threads may race to test a triangle, which is harmless because they store the same answer. */
static bool is_trusted(const struct curvature *curvature, uint32_t triangle)
{
    if (curvature->roundness[triangle] == UNTESTED)
        curvature->roundness[triangle] =
            is_really_round(curvature->occluders, triangle, curvature->heights[triangle]) ? ROUND : FLAT;
    return curvature->roundness[triangle] == ROUND;
}

/* Returns the share of the lift that all the texel's triangles can be trusted with. `highest` receives the greatest
 * lift at that share. */
static float trusted_share(const struct curvature *curvature, const struct texel_footprint *footprint, float size,
                           float *highest)
{
    float share = 1, harmless = HARMLESS_LIFT * size;
    *highest = 0;
    for (uint32_t i = 0; i < footprint->texel->fragment_count; i++) {
        uint32_t triangle = footprint->fragments[i].triangle & ~FRAGMENT_PARALLELOGRAM;
        float height = curvature->heights[triangle];
        if (height * share > harmless && !is_trusted(curvature, triangle))
            share = harmless / height;
        *highest = greater(height, *highest);
    }
    *highest *= share;
    return share;
}

/* Reduces the share so that a sample rises at most half way to any geometry above it. */
static float clear_share(const struct occluders *occluders, const struct texel_point *point, float share)
{
    struct ray ray = occluders_ray_from(occluders, point, lift_at(occluders->scene, point->location), 2 * share);
    if (!(dot3(ray.direction, ray.direction) > 0))
        return share;
    struct hit hit = occluders_closest(occluders, ray);
    return hit.triangle == NONE ? share : hit.distance / 2;
}

uint8_t find_safe_lift(const struct curvature *curvature, const struct texel_footprint *footprint,
                       const struct texel_point *centre, bool near_geometry, unsigned sites)
{
    float highest, share = trusted_share(curvature, footprint, centre->size, &highest);
    if (highest < 0x1p-12f * centre->size)
        return 0;
    struct texel_point points[SITE_COUNT];
    unsigned chosen = 0;
    if (sites || near_geometry || highest > TEXEL_EPSILON * centre->size)
        chosen = footprint_sample_origins(footprint, centre, sites, points);
    for (int i = 0; i < SITE_COUNT; i++)
        if (chosen >> i & 1)
            share = clear_share(footprint->occluders, &points[i], share);
    return (uint8_t)(share * FULL_LIFT);
}
