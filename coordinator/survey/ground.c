#include "coordinator/survey/ground.h"

#include "common/memory.h"
#include "coordinator/survey/obstacles.h"
#include "kernels/any_hit.h"

/* A decal lies at most this many metres over its surface. In a scene of another scale, its longest edge bounds that. */
#define DECAL_HEIGHT 0.025f
#define LEAST_DECAL_SHARE 0.005f
#define MOST_DECAL_SHARE 0.2f

enum { MOST_DECALS = 8 }; /* that one ray passes through */

bool ground_create(struct ground *ground, const struct scene *scene, struct error *error)
{
    *ground = (struct ground){.scene = scene, .obstacles = obstacles_create(scene)};
    ground->all_solid = true;
    for (uint32_t i = 0; i < scene->surface_count; i++)
        ground->all_solid &= !(ground->obstacles->surfaces[i].flags & SURFACE_CASTS)
                             || material_is_opaque(&scene->materials[scene->surfaces[i].material]);
    ground->tracer = tracer_create(ground->obstacles, TRACER_PILOT, error);
    if (!ground->tracer)
        ground_free(ground);
    return ground->tracer;
}

void ground_free(struct ground *ground)
{
    tracer_destroy(ground->tracer);
    obstacles_free(ground->obstacles);
    *ground = (struct ground){0};
}

struct stand ground_stand(const struct ground *ground, struct surface_point location, float size)
{
    struct corners corners = triangle_corners(ground->scene, ground->scene->triangles[location.triangle]);
    vec3 normal = normalised(face_vector(corners));
    return (struct stand){location, spawn_point_on(corners, location.barycentrics, normal).position, normal, size};
}

struct ray ground_ray(const struct ground *ground, const struct stand *from, vec3 direction, float reach)
{
    const struct scene *scene = ground->scene;
    return (struct ray){.origin = from->position,
                        .direction = direction,
                        .t_max = reach,
                        .passed_group =
                            scene->surfaces[scene->triangles[from->location.triangle].surface].passed_group};
}

float ground_longest_edge(const struct ground *ground, uint32_t triangle)
{
    struct corners at = ground_corners(ground, triangle);
    return greater(length3(minus(at.a, at.b)), greater(length3(minus(at.b, at.c)), length3(minus(at.c, at.a))));
}

float ground_decal_reach(const struct ground *ground, uint32_t triangle)
{
    const struct surface *surface = &ground->scene->surfaces[ground->scene->triangles[triangle].surface];
    const struct material *material = &ground->scene->materials[surface->material];
    if (!(surface->flags & SURFACE_CASTS) || !(material->flags & (MATERIAL_MASK | MATERIAL_BLEND))
        || material->transmission > 0)
        return 0;
    float edge = ground_longest_edge(ground, triangle);
    return clamped(DECAL_HEIGHT, LEAST_DECAL_SHARE * edge, MOST_DECAL_SHARE * edge);
}

bool ground_is_decal(const struct ground *ground, struct surface_point location)
{
    float reach = ground_decal_reach(ground, location.triangle);
    if (!(reach > 0))
        return false;
    vec3 down = scaled(ground_normal(ground, location.triangle), -1);
    struct ray ray = {spawn_point_on(ground_corners(ground, location.triangle), location.barycentrics, down).position,
                      reach, down, ALPHA_SEED_OPAQUE_ONLY, 0};
    uint32_t under = dot3(down, down) > 0 ? tracer_closest(ground->tracer, ray).triangle : NONE;
    return under != NONE && dot3(ground_normal(ground, under), down) < -DECAL_LIKENESS;
}

struct hit ground_closest(const struct ground *ground, struct ray ray)
{
    ray.alpha_seed = ALPHA_SEED_OPAQUE_ONLY;
    struct hit hit = tracer_closest(ground->tracer, ray);
    for (int i = 0; !ground->all_solid && i < MOST_DECALS && hit.triangle != NONE; i++) {
        if (!ground_is_decal(ground, (struct surface_point){hit.triangle, hit.barycentrics}))
            break;
        float passed = hit.distance;
        struct ray rest = ray;
        rest.origin = ground_beyond(ground, ray, hit).position;
        rest.t_max -= passed;
        hit = tracer_closest(ground->tracer, rest);
        hit.distance += passed;
    }
    return hit;
}

bool ground_stops(const struct ground *ground, struct ray ray)
{
    if (!(dot3(ray.direction, ray.direction) > 0))
        return false;
    struct hit any = tracer_any(ground->tracer, ray);
    if (any.triangle == NONE && !any.attenuated)
        return false;
    return ground->all_solid || ground_closest(ground, ray).triangle != NONE;
}

struct ray ground_path(const struct ground *ground, const struct stand *from, const struct stand *to)
{
    vec3 chord = minus(to->position, from->position);
    float bulge = greater(lesser(-dot3(chord, from->normal), dot3(chord, to->normal)), 0);
    vec3 start = plus_scaled(from->position, from->normal, HAIR * from->size + bulge);
    vec3 end = plus_scaled(to->position, to->normal, HAIR * to->size + bulge);
    struct ray ray = ground_ray(ground, from, minus(end, start), 1);
    ray.origin = start;
    return ray;
}

bool ground_covers(const struct ground *ground, const struct stand *stand)
{
    return ground_stops(ground, ground_ray(ground, stand, stand->normal, HAIR * stand->size));
}

bool ground_is_solid(const struct ground *ground, uint32_t triangle)
{
    const struct surface *surface = &ground->scene->surfaces[ground->scene->triangles[triangle].surface];
    return surface->flags & SURFACE_CASTS && material_is_opaque(&ground->scene->materials[surface->material]);
}

bool ground_may_block(const struct ground *ground, uint32_t triangle)
{
    return ground->obstacles->surfaces[ground->scene->triangles[triangle].surface].flags & SURFACE_CASTS;
}

vec3 ground_normal(const struct ground *ground, uint32_t triangle)
{
    return normalised(face_vector(triangle_corners(ground->scene, ground->scene->triangles[triangle])));
}

bool ground_hit_back(const struct ground *ground, struct ray ray, struct hit hit)
{
    const struct scene *scene = ground->scene;
    return hit.triangle != NONE
           && dot3(face_vector(triangle_corners(scene, scene->triangles[hit.triangle])), ray.direction) > 0;
}

vec3 ground_facing_normal(const struct ground *ground, struct ray ray, struct hit hit)
{
    return scaled(ground_normal(ground, hit.triangle), ground_hit_back(ground, ray, hit) ? -1 : 1);
}

struct spawn_point ground_beyond(const struct ground *ground, struct ray ray, struct hit hit)
{
    return spawn_point_on(ground_corners(ground, hit.triangle), hit.barycentrics,
                          scaled(ground_facing_normal(ground, ray, hit), -1));
}

bool ground_has_twin(const struct ground *ground, uint32_t triangle)
{
    return ground->scene->surfaces[ground->scene->triangles[triangle].surface].flags & SURFACE_FRONT_HALF;
}

/* From just beyond the hit, a front in its place shows its back. */
bool ground_hit_bare_back(const struct ground *ground, struct ray ray, struct hit hit)
{
    if (!ground_hit_back(ground, ray, hit) || ground_has_twin(ground, hit.triangle))
        return false;
    vec3 normal = ground_normal(ground, hit.triangle);
    struct spawn_point past = ground_beyond(ground, ray, hit);
    return !tracer_hits_back_face(
        ground->tracer, (struct ray){past.position, 3 * past.ray_offset, scaled(normal, -1), 0, ray.passed_group});
}

uint32_t ground_object(const struct ground *ground, uint32_t triangle)
{
    return ground->scene->surfaces[ground->scene->triangles[triangle].surface].object;
}

vec3 spread_direction(int index, int count, vec3 up)
{
    float height = ((float)index + 0.5f) / (float)count, turn = 2.3999632f * (float)index;
    float radius = sqrtf(1 - square(height));
    return from_frame(frame_about(up), (vec3){radius * cosf(turn), radius * sinf(turn), height});
}
