#include "coordinator/visibility/walk.h"

#include <assert.h>

#include "kernels/lamp.h"
#include "kernels/surface.h"
#include "kernels/warps.h"

enum { CONFINEMENT_WALKS = 4, CONFINEMENT_STEPS = 24 };

static vec2 next_numbers(const struct random_walk *walk)
{
    uint32_t bits = hash_pair(walk->seed, walk->steps);
    return (vec2){to_fraction(bits), to_fraction(hash(bits))};
}

static void leave_surface(struct random_walk *walk, triangle_id triangle, vec2 barycentrics, bool back)
{
    struct corners corners = corners_of(walk->scene, triangle);
    walk->normal = scaled(spawn_triangle_of(corners).normal, back ? -1 : 1);
    walk->ray.origin = spawn_point_on(corners, barycentrics, walk->normal).position;
    walk->ray.direction = sample_cosine_hemisphere(walk->normal, next_numbers(walk));
    walk->ray.alpha_seed = hash_pair(~walk->seed, walk->steps);
    walk->ray.passed_group &= ~SHADOW_RAY;
}

struct random_walk walk_from_surface(const struct scene *scene, const struct tracer *tracer, uint32_t triangle,
                                     vec2 barycentrics, bool back, uint32_t seed)
{
    assert(triangle < scene->triangle_count);
    uint32_t passed_group = surface_of(scene, triangle)->passed_group;
    struct random_walk walk = {scene, tracer, seed, .ray = {.t_max = FAR, .passed_group = passed_group}};
    leave_surface(&walk, triangle, barycentrics, back);
    return walk;
}

struct random_walk walk_from_point(const struct scene *scene, const struct tracer *tracer, vec3 point, uint32_t seed)
{
    struct random_walk walk = {scene, tracer, seed, .ray = {.origin = point, .t_max = FAR, .alpha_seed = hash(~seed)}};
    walk.ray.direction = sample_uniform_cone_z(2, next_numbers(&walk));
    return walk;
}

static bool is_translucent(const struct scene *scene, triangle_id triangle)
{
    return material_of(scene, triangle)->flags & MATERIAL_DIFFUSE_TRANSMISSION;
}

bool walk_step(struct random_walk *walk)
{
    walk->hit = tracer_closest(walk->tracer, walk->ray);
    if (walk->hit.triangle == NONE)
        return false;
    vec3 face = face_vector(corners_of(walk->scene, walk->hit.triangle));
    walk->on_front = dot3(face, walk->ray.direction) < 0;
    walk->front_hits += walk->on_front;
    walk->length += walk->hit.distance;
    walk->steps++;
    bool passes = walk->transmits && is_translucent(walk->scene, walk->hit.triangle) && hash(walk->ray.alpha_seed) % 2;
    leave_surface(walk, walk->hit.triangle, walk->hit.barycentrics, walk->on_front == passes);
    return true;
}

bool walk_sees(const struct random_walk *walk, vec3 point)
{
    struct ray ray = walk->ray;
    vec3 way = minus(point, ray.origin);
    ray.direction = normalised(way);
    ray.t_max = length3(way);
    return dot3(way, walk->normal) > 0 && tracer_any(walk->tracer, ray).triangle == NONE;
}

float least_room_size(float scene_size)
{
    return lesser(0.5f, 0.1f * scene_size);
}

bool point_is_confined(const struct scene *scene, const struct tracer *tracer, vec3 point, float room_size)
{
    float length = 0;
    for (uint32_t i = 0; i < CONFINEMENT_WALKS; i++) {
        struct random_walk walk = walk_from_point(scene, tracer, point, hash(i + 1));
        while (walk.steps < CONFINEMENT_STEPS)
            if (!walk_step(&walk) || length + walk.length > CONFINEMENT_WALKS * CONFINEMENT_STEPS * room_size)
                return false;
        length += walk.length;
    }
    return true;
}

vec3 lamp_start(const struct light *light, float room_size)
{
    return plus_scaled(light->position, light->direction, light->type == LIGHT_POINT ? 0 : 0.002f * room_size);
}

struct random_walk walk_from_lamp(const struct scene *scene, const struct tracer *tracer, const struct light *light,
                                  float room_size, uint32_t seed)
{
    struct random_walk walk = walk_from_point(scene, tracer, lamp_start(light, room_size), seed);
    walk.ray.passed_group = SHADOW_RAY; /* Until it bounces, it passes the surfaces that cast no shadow. */
    struct sequence sequence = sequence_at(seed, 0);
    vec2 place = sobol_2d(sequence, 1);
    if (light->type != LIGHT_POINT)
        walk.ray.direction = sample_uniform_cone(light->direction, 1 - light->cos_outer, place);
    vec2 across = light->type == LIGHT_RECT ? sobol_2d(sequence, 2) : sample_uniform_disc(sobol_2d(sequence, 2));
    across = light->type == LIGHT_RECT ? (vec2){(across.x - 0.5f) * light->size.x, (across.y - 0.5f) * light->size.y}
                                       : (vec2){across.x * light->radius, across.y * light->radius};
    vec3 step = plus_scaled(scaled(light->across, across.x), cross3(light->direction, light->across), across.y);
    walk.ray.origin = plus(walk.ray.origin, light_is_panel(light) ? step : scaled(walk.ray.direction, light->radius));
    return walk;
}

bool ray_enter_bounds(struct ray *ray, struct box bounds)
{
    bounds = box_widened(bounds, 0.01f * largest(minus(bounds.high, bounds.low)));
    float entry = 0, exit = FAR;
    for (uint32_t axis = 0; axis < 3; axis++) {
        float low = (component(bounds.low, axis) - component(ray->origin, axis)) / component(ray->direction, axis);
        float high = (component(bounds.high, axis) - component(ray->origin, axis)) / component(ray->direction, axis);
        entry = fmaxf(entry, fminf(low, high)), exit = fminf(exit, fmaxf(low, high));
    }
    ray->origin = plus_scaled(ray->origin, ray->direction, entry);
    return entry <= exit;
}
