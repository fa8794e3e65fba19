#include "common/geometry/occluders.h"

#include <assert.h>

#include "common/geometry/occluder_view.h"
#include "common/memory.h"

/* A decal lies at most this many metres above its surface. For scenes in other units, the height is clamped between
 * two shares of the triangle's longest edge. */
#define DECAL_HEIGHT 0.025f
#define MIN_DECAL_SHARE 0.005f
#define MAX_DECAL_SHARE 0.2f

enum { MAX_DECALS = 8 }; /* the most that one ray passes through */

bool occluders_create(struct occluders *occluders, const struct scene *scene, struct error *error)
{
    *occluders = (struct occluders){.scene = scene, .view = occluder_view_create(scene)};
    occluders->may_be_decal = allocate(scene->surface_count, sizeof(bool));
    for (uint32_t i = 0; i < scene->surface_count; i++) {
        const struct material *material = &scene->materials[scene->surfaces[i].material];
        occluders->may_be_decal[i] = scene->surfaces[i].flags & SURFACE_CASTS
                                     && material->flags & (MATERIAL_MASK | MATERIAL_BLEND)
                                     && !(material->transmission > 0);
    }
    occluders->tracer = tracer_create(occluders->view, TRACER_PILOT, error);
    if (!occluders->tracer)
        occluders_free(occluders);
    return occluders->tracer;
}

void occluders_free(struct occluders *occluders)
{
    tracer_destroy(occluders->tracer);
    occluder_view_free(occluders->view);
    free(occluders->may_be_decal);
    *occluders = (struct occluders){0};
}

struct texel_point texel_point_at(const struct occluders *occluders, struct surface_point location, float size)
{
    assert(location.triangle < occluders->scene->triangle_count);
    struct corners corners = corners_of(occluders->scene, location.triangle);
    vec3 normal = normalised(face_vector(corners));
    return (struct texel_point){location, spawn_point_on(corners, location.barycentrics, normal).position, normal,
                                size};
}

float occluders_longest_edge(const struct occluders *occluders, triangle_id triangle)
{
    struct corners at = occluders_corners(occluders, triangle);
    return greater(length3(minus(at.a, at.b)), greater(length3(minus(at.b, at.c)), length3(minus(at.c, at.a))));
}

float occluders_decal_height(const struct occluders *occluders, triangle_id triangle)
{
    if (!occluders->may_be_decal[surface_index_of(occluders->scene, triangle)])
        return 0;
    float edge = occluders_longest_edge(occluders, triangle);
    return clamped(DECAL_HEIGHT, MIN_DECAL_SHARE * edge, MAX_DECAL_SHARE * edge);
}

bool occluders_is_decal(const struct occluders *occluders, triangle_id triangle, vec2 barycentrics)
{
    float t_max = occluders_decal_height(occluders, triangle);
    if (!(t_max > 0))
        return false;
    vec3 down = scaled(occluders_normal(occluders, triangle), -1);
    struct ray ray = {spawn_point_on(occluders_corners(occluders, triangle), barycentrics, down).position, t_max, down,
                      ALPHA_SEED_OPAQUE_ONLY, 0};
    triangle_id under = dot3(down, down) > 0 ? tracer_closest(occluders->tracer, ray).triangle : NONE;
    return under != NONE && dot3(occluders_normal(occluders, under), down) < -DECAL_MIN_COSINE;
}

struct hit occluders_skip_decals(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    for (int i = 0; i < MAX_DECALS && hit.triangle != NONE; i++) {
        if (!occluders_is_decal(occluders, hit.triangle, hit.barycentrics))
            break;
        float passed = hit.distance;
        struct ray rest = ray;
        rest.origin = occluders_spawn_beyond(occluders, ray, hit).position;
        rest.t_max -= passed;
        hit = tracer_closest(occluders->tracer, rest);
        hit.distance += passed;
    }
    return hit;
}

bool point_is_covered(const struct occluders *occluders, const struct texel_point *point)
{
    return occluders_block(occluders, occluders_ray_from(occluders, point, point->normal, TEXEL_EPSILON * point->size));
}

bool occluders_is_solid(const struct occluders *occluders, triangle_id triangle)
{
    const struct surface *surface = occluders_surface(occluders, triangle);
    return surface->flags & SURFACE_CASTS && material_is_opaque(&occluders->scene->materials[surface->material]);
}

bool occluders_may_block(const struct occluders *occluders, triangle_id triangle)
{
    return occluder_view_may_block(occluders->view, occluders_surface(occluders, triangle));
}

vec3 occluders_normal(const struct occluders *occluders, triangle_id triangle)
{
    return normalised(face_vector(corners_of(occluders->scene, triangle)));
}

vec3 occluders_facing_normal(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    return scaled(occluders_normal(occluders, hit.triangle), occluders_hit_back(occluders, ray, hit) ? -1 : 1);
}

struct spawn_point occluders_spawn_beyond(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    assert(hit.triangle != NONE);
    return spawn_point_on(occluders_corners(occluders, hit.triangle), hit.barycentrics,
                          scaled(occluders_facing_normal(occluders, ray, hit), -1));
}

/* A coincident front face shows its back to a short ray that returns from just beyond the hit. */
bool occluders_hit_unpaired_back(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    if (!occluders_hit_back(occluders, ray, hit) || occluders_has_back_half(occluders, hit.triangle))
        return false;
    vec3 normal = occluders_normal(occluders, hit.triangle);
    struct spawn_point past = occluders_spawn_beyond(occluders, ray, hit);
    return !occluders_any_back(
        occluders, (struct ray){past.position, 3 * past.ray_offset, scaled(normal, -1), 0, ray.passed_group});
}

vec3 fibonacci_hemisphere(int index, int count, vec3 up)
{
    assert(index >= 0 && index < count);
    float height = ((float)index + 0.5f) / (float)count, turn = 2.3999632f * (float)index;
    float radius = sqrtf(1 - square(height));
    return from_frame(frame_about(up), (vec3){radius * cosf(turn), radius * sinf(turn), height});
}
