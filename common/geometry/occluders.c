#include "common/geometry/occluders.h"

#include <assert.h>

#include "common/geometry/occluder_view.h"
#include "common/memory.h"
#include "kernels/any_hit.h"

/* A decal lies at most this many metres above its surface. For scenes in other units, the height is clamped between
 * two shares of the triangle's longest edge. */
#define DECAL_HEIGHT 0.025f
#define MIN_DECAL_SHARE 0.005f
#define MAX_DECAL_SHARE 0.2f

enum { MAX_DECALS = 8 }; /* the most that one ray passes through */

bool occluders_create(struct occluders *occluders, const struct scene *scene, struct error *error)
{
    *occluders = (struct occluders){.scene = scene, .view = occluder_view_create(scene)};
    occluders->all_solid = true;
    for (uint32_t i = 0; i < scene->surface_count; i++)
        occluders->all_solid &= !(occluders->view->surfaces[i].flags & SURFACE_CASTS)
                                || material_is_opaque(&scene->materials[scene->surfaces[i].material]);
    occluders->tracer = tracer_create(occluders->view, TRACER_PILOT, error);
    if (!occluders->tracer)
        occluders_free(occluders);
    return occluders->tracer;
}

void occluders_free(struct occluders *occluders)
{
    tracer_destroy(occluders->tracer);
    occluder_view_free(occluders->view);
    *occluders = (struct occluders){0};
}

struct texel_point texel_point_at(const struct occluders *occluders, struct surface_point location, float size)
{
    assert(location.triangle < occluders->scene->triangle_count);
    struct corners corners = triangle_corners(occluders->scene, occluders->scene->triangles[location.triangle]);
    vec3 normal = normalised(face_vector(corners));
    return (struct texel_point){location, spawn_point_on(corners, location.barycentrics, normal).position, normal,
                                size};
}

struct ray occluders_ray_from(const struct occluders *occluders, const struct texel_point *from, vec3 direction,
                              float t_max)
{
    const struct scene *scene = occluders->scene;
    return (struct ray){.origin = from->position,
                        .direction = direction,
                        .t_max = t_max,
                        .passed_group =
                            scene->surfaces[scene->triangles[from->location.triangle].surface].passed_group};
}

float occluders_longest_edge(const struct occluders *occluders, uint32_t triangle)
{
    struct corners at = occluders_corners(occluders, triangle);
    return greater(length3(minus(at.a, at.b)), greater(length3(minus(at.b, at.c)), length3(minus(at.c, at.a))));
}

float occluders_decal_height(const struct occluders *occluders, uint32_t triangle)
{
    const struct surface *surface = &occluders->scene->surfaces[occluders->scene->triangles[triangle].surface];
    const struct material *material = &occluders->scene->materials[surface->material];
    if (!(surface->flags & SURFACE_CASTS) || !(material->flags & (MATERIAL_MASK | MATERIAL_BLEND))
        || material->transmission > 0)
        return 0;
    float edge = occluders_longest_edge(occluders, triangle);
    return clamped(DECAL_HEIGHT, MIN_DECAL_SHARE * edge, MAX_DECAL_SHARE * edge);
}

bool occluders_is_decal(const struct occluders *occluders, struct surface_point location)
{
    float t_max = occluders_decal_height(occluders, location.triangle);
    if (!(t_max > 0))
        return false;
    vec3 down = scaled(occluders_normal(occluders, location.triangle), -1);
    struct ray ray = {
        spawn_point_on(occluders_corners(occluders, location.triangle), location.barycentrics, down).position, t_max,
        down, ALPHA_SEED_OPAQUE_ONLY, 0};
    uint32_t under = dot3(down, down) > 0 ? tracer_closest(occluders->tracer, ray).triangle : NONE;
    return under != NONE && dot3(occluders_normal(occluders, under), down) < -DECAL_MIN_COSINE;
}

struct hit occluders_closest(const struct occluders *occluders, struct ray ray)
{
    ray.alpha_seed = ALPHA_SEED_OPAQUE_ONLY;
    struct hit hit = tracer_closest(occluders->tracer, ray);
    for (int i = 0; !occluders->all_solid && i < MAX_DECALS && hit.triangle != NONE; i++) {
        if (!occluders_is_decal(occluders, (struct surface_point){hit.triangle, hit.barycentrics}))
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

bool occluders_block(const struct occluders *occluders, struct ray ray)
{
    if (!(dot3(ray.direction, ray.direction) > 0))
        return false;
    struct hit any = tracer_any(occluders->tracer, ray);
    if (any.triangle == NONE && !any.attenuated)
        return false;
    return occluders->all_solid || occluders_closest(occluders, ray).triangle != NONE;
}

struct ray occluders_ray_between(const struct occluders *occluders, const struct texel_point *from,
                                 const struct texel_point *to)
{
    vec3 chord = minus(to->position, from->position);
    float bulge = greater(lesser(-dot3(chord, from->normal), dot3(chord, to->normal)), 0);
    vec3 start = plus_scaled(from->position, from->normal, TEXEL_EPSILON * from->size + bulge);
    vec3 end = plus_scaled(to->position, to->normal, TEXEL_EPSILON * to->size + bulge);
    struct ray ray = occluders_ray_from(occluders, from, minus(end, start), 1);
    ray.origin = start;
    return ray;
}

bool point_is_covered(const struct occluders *occluders, const struct texel_point *point)
{
    return occluders_block(occluders, occluders_ray_from(occluders, point, point->normal, TEXEL_EPSILON * point->size));
}

bool occluders_is_solid(const struct occluders *occluders, uint32_t triangle)
{
    const struct surface *surface = &occluders->scene->surfaces[occluders->scene->triangles[triangle].surface];
    return surface->flags & SURFACE_CASTS && material_is_opaque(&occluders->scene->materials[surface->material]);
}

bool occluders_may_block(const struct occluders *occluders, uint32_t triangle)
{
    return occluders->view->surfaces[occluders->scene->triangles[triangle].surface].flags & SURFACE_CASTS;
}

vec3 occluders_normal(const struct occluders *occluders, uint32_t triangle)
{
    return normalised(face_vector(triangle_corners(occluders->scene, occluders->scene->triangles[triangle])));
}

bool occluders_hit_back(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    const struct scene *scene = occluders->scene;
    return hit.triangle != NONE
           && dot3(face_vector(triangle_corners(scene, scene->triangles[hit.triangle])), ray.direction) > 0;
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

bool occluders_has_back_half(const struct occluders *occluders, uint32_t triangle)
{
    return occluders->scene->surfaces[occluders->scene->triangles[triangle].surface].flags & SURFACE_FRONT_HALF;
}

/* A coincident front face shows its back to a short ray that returns from just beyond the hit. */
bool occluders_hit_unpaired_back(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    if (!occluders_hit_back(occluders, ray, hit) || occluders_has_back_half(occluders, hit.triangle))
        return false;
    vec3 normal = occluders_normal(occluders, hit.triangle);
    struct spawn_point past = occluders_spawn_beyond(occluders, ray, hit);
    return !tracer_hits_back_face(
        occluders->tracer, (struct ray){past.position, 3 * past.ray_offset, scaled(normal, -1), 0, ray.passed_group});
}

uint32_t occluders_object(const struct occluders *occluders, uint32_t triangle)
{
    return occluders->scene->surfaces[occluders->scene->triangles[triangle].surface].object;
}

vec3 fibonacci_hemisphere(int index, int count, vec3 up)
{
    assert(index >= 0 && index < count);
    float height = ((float)index + 0.5f) / (float)count, turn = 2.3999632f * (float)index;
    float radius = sqrtf(1 - square(height));
    return from_frame(frame_about(up), (vec3){radius * cosf(turn), radius * sinf(turn), height});
}
