#include "coordinator/survey/nook.h"

#include "kernels/random.h"

enum {
    WALKS = 24,
    WALK_STRIDE = 7,                /* through their directions, so that the first few are already far apart */
    STEPS = 3,                      /* of each */
    MOST_BACKS = WALKS * STEPS / 8, /* the void in a thing with no back or bottom is closed too, but never seen */
    LEVEL_RAYS = 32,
};

#define LOOKOUT_HEIGHT 0.5f /* texels */
#define HEADROOM 3.0f       /* texels */

vec3 ground_lookout(const struct ground *ground, const struct stand *stand)
{
    struct ray ray = ground_ray(ground, stand, stand->normal, 2 * LOOKOUT_HEIGHT * stand->size);
    return plus_scaled(ray.origin, ray.direction, ground_closest(ground, ray).distance / 2);
}

/* Moves the ray to where it ends, with a new direction, and counts the bare backs that it meets. False if it gets out,
 * or passes in view of `outside` or under the open sky, as at the bottom of a shaft. */
static bool bounce(const struct ground *ground, struct ray *ray, uint32_t seed, vec3 outside, int *backs)
{
    struct hit hit = ground_closest(ground, *ray);
    if (hit.triangle == NONE)
        return false;
    vec3 middle = plus_scaled(ray->origin, ray->direction, hit.distance / 2);
    if (!ground_stops(ground, (struct ray){middle, 1, minus(outside, middle), 0, ray->passed_group})
        || !ground_stops(ground, (struct ray){middle, FAR, {0, 1, 0}, 0, ray->passed_group}))
        return false;
    *backs += ground_hit_bare_back(ground, *ray, hit);
    vec3 side = ground_facing_normal(ground, *ray, hit);
    ray->origin = spawn_point_on(ground_corners(ground, hit.triangle), hit.barycentrics, side).position;
    ray->direction =
        sample_cosine_hemisphere(side, (vec2){to_fraction(hash_pair(seed, 1)), to_fraction(hash_pair(seed, 2))});
    return true;
}

static vec3 level_direction(const struct stand *stand, int index)
{
    vec2 way = on_circle(((float)index + 0.3f) / LEVEL_RAYS);
    return from_frame(frame_about(stand->normal), (vec3){way.x, way.y, 0});
}

/* A viewer draws nothing there. */
static bool is_unseen_back(const struct ground *ground, struct ray ray, struct hit hit)
{
    const struct scene *scene = ground->scene;
    return ground_hit_bare_back(ground, ray, hit)
           && !(scene->materials[scene->surfaces[scene->triangles[hit.triangle].surface].material].flags
                & MATERIAL_DOUBLE_SIDED);
}

/* Whether level rays meet two backs that face opposite ways, as they do in a solid that others run through. */
static bool is_between_backs(const struct ground *ground, const struct stand *stand, struct ray ray,
                             bool (*is_back)(const struct ground *, struct ray, struct hit))
{
    vec3 backs[LEVEL_RAYS];
    int count = 0;
    for (int i = 0; i < LEVEL_RAYS; i++) {
        ray.direction = level_direction(stand, i);
        struct hit hit = ground_closest(ground, ray);
        if (!is_back(ground, ray, hit))
            continue;
        backs[count++] = ground_normal(ground, hit.triangle);
        for (int other = 0; other < count; other++)
            if (dot3(backs[other], backs[count - 1]) < -0.5f)
                return true;
    }
    return false;
}

bool ground_is_roomy(const struct ground *ground, const struct stand *stand)
{
    struct ray ray = ground_ray(ground, stand, stand->normal, HEADROOM * stand->size);
    if (ground_stops(ground, ray))
        return false;
    ray.origin = plus_scaled(ray.origin, stand->normal, LOOKOUT_HEIGHT * stand->size);
    ray.t_max = FAR;
    return !is_between_backs(ground, stand, ray, is_unseen_back);
}

/* The stand may be in a corner, so the rays start half way along the longest of a few. */
static bool is_a_crack(const struct ground *ground, const struct stand *stand, struct ray ray, float breadth)
{
    vec3 step = splat(0);
    ray.t_max = 2 * breadth * stand->size;
    for (int i = 0; i < LEVEL_RAYS; i += 4) {
        ray.direction = level_direction(stand, i);
        float half = ground_closest(ground, ray).distance / 2;
        step = square(half) > dot3(step, step) ? scaled(ray.direction, half) : step;
    }
    ray.origin = plus(ray.origin, step);
    ray.t_max = breadth * stand->size;
    for (int i = 0, long_rays = 0; i < WALKS; i++) {
        ray.direction = spread_direction(i * WALK_STRIDE % WALKS, WALKS, stand->normal);
        long_rays += !ground_stops(ground, ray);
        if (long_rays >= WALKS / 3)
            return false;
    }
    return true;
}

bool ground_is_sealed(const struct ground *ground, const struct stand *stand, vec3 outside, float breadth)
{
    struct ray start = ground_ray(ground, stand, stand->normal, FAR);
    start.origin = ground_lookout(ground, stand);
    for (int i = 0, backs = 0; i < WALKS; i++) {
        struct ray ray = start;
        ray.direction = spread_direction(i * WALK_STRIDE % WALKS, WALKS, stand->normal);
        for (int step = 0; step < STEPS; step++)
            if (!bounce(ground, &ray, hash_pair(i, step), outside, &backs) || backs > MOST_BACKS)
                return false;
        if (i == 0 && is_a_crack(ground, stand, start, breadth))
            return false;
    }
    return !is_between_backs(ground, stand, start, ground_hit_bare_back);
}
