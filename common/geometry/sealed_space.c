#include "common/geometry/sealed_space.h"

#include "kernels/random.h"

enum {
    WALKS = 24,
    WALK_STRIDE = 7,               /* through their directions, so that the first few are already far apart */
    STEPS = 3,                     /* of each */
    MAX_BACKS = WALKS * STEPS / 8, /* the void in a thing with no back or bottom is closed too, but never seen */
    LEVEL_RAYS = 32,
    FEW_PLANES = 6,
};

#define VIEWPOINT_HEIGHT 0.5f /* texels */
#define HEADROOM 3.0f         /* texels */

vec3 viewpoint_above(const struct occluders *occluders, const struct texel_point *point)
{
    struct ray ray = occluders_ray_from(occluders, point, point->normal, 2 * VIEWPOINT_HEIGHT * point->size);
    return plus_scaled(ray.origin, ray.direction, occluders_closest(occluders, ray).distance / 2);
}

/* Moves the ray to where it ends, with a new direction, and counts the bare backs that it meets. False if it gets out,
 * or passes in view of `outside` or under the open sky, as at the bottom of a shaft. */
static bool bounce(const struct occluders *occluders, struct ray *ray, uint32_t seed, vec3 outside, int *backs)
{
    struct hit hit = occluders_closest(occluders, *ray);
    if (hit.triangle == NONE)
        return false;
    vec3 middle = plus_scaled(ray->origin, ray->direction, hit.distance / 2);
    if (!occluders_block(occluders, (struct ray){middle, 1, minus(outside, middle), 0, ray->passed_group})
        || !occluders_block(occluders, (struct ray){middle, FAR, {0, 1, 0}, 0, ray->passed_group}))
        return false;
    *backs += occluders_hit_unpaired_back(occluders, *ray, hit);
    vec3 side = occluders_facing_normal(occluders, *ray, hit);
    ray->origin = spawn_point_on(occluders_corners(occluders, hit.triangle), hit.barycentrics, side).position;
    ray->direction =
        sample_cosine_hemisphere(side, (vec2){to_fraction(hash_pair(seed, 1)), to_fraction(hash_pair(seed, 2))});
    return true;
}

static vec3 level_direction(const struct texel_point *point, int index)
{
    vec2 way = on_circle(((float)index + 0.3f) / LEVEL_RAYS);
    return from_frame(frame_about(point->normal), (vec3){way.x, way.y, 0});
}

/* A viewer draws nothing there. */
static bool is_unseen_back(const struct occluders *occluders, struct ray ray, struct hit hit)
{
    const struct scene *scene = occluders->scene;
    return occluders_hit_unpaired_back(occluders, ray, hit)
           && !(material_of(scene, hit.triangle)->flags & MATERIAL_DOUBLE_SIDED);
}

/* Whether level rays meet two backs that face opposite ways, as they do in a solid that others run through. */
static bool is_between_backs(const struct occluders *occluders, const struct texel_point *point, struct ray ray,
                             bool (*is_back)(const struct occluders *, struct ray, struct hit))
{
    vec3 backs[LEVEL_RAYS];
    int count = 0;
    for (int i = 0; i < LEVEL_RAYS; i++) {
        ray.direction = level_direction(point, i);
        struct hit hit = occluders_closest(occluders, ray);
        if (!is_back(occluders, ray, hit))
            continue;
        backs[count++] = occluders_normal(occluders, hit.triangle);
        for (int other = 0; other < count; other++)
            if (dot3(backs[other], backs[count - 1]) < -0.5f)
                return true;
    }
    return false;
}

/* Whether two unit normals are at right angles or parallel, to within a degree. */
static bool are_square(vec3 a, vec3 b)
{
    float cosine = fabsf(dot3(a, b));
    return cosine < 0.02f || cosine > 0.9998f;
}

/* A built space has faces that are upright, level or square to its floor: most of them, or some out of a few, as under
 * a roof. Or it is one object, as a dome is. The space between rocks is none of these. */
static bool is_a_built_space(const struct occluders *occluders, const struct texel_point *point, struct ray ray)
{
    vec3 normals[WALKS];
    int planes = 0, square_hits = 0, changes_of_surface = 0;
    for (uint32_t i = 0, last_surface = NONE; i < WALKS; i++) {
        ray.direction = fibonacci_hemisphere(i, WALKS, point->normal);
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle == NONE)
            continue;
        normals[planes] = occluders_normal(occluders, hit.triangle);
        square_hits += are_square(normals[planes], point->normal) || are_square(normals[planes], (vec3){0, 1, 0});
        int same = 0;
        while (same < planes && dot3(normals[same], normals[planes]) < 0.995f)
            same++;
        planes += same == planes;
        changes_of_surface += last_surface != NONE && last_surface != surface_index_of(occluders->scene, hit.triangle);
        last_surface = surface_index_of(occluders->scene, hit.triangle);
    }
    return square_hits >= (planes <= FEW_PLANES ? 2 : WALKS / 2) || !changes_of_surface;
}

/* Inside objects that run through each other, or behind a facade, a point sees the fronts of other things too. It still
 * sees no sky, and the backs of faces in many directions. */
static bool is_behind_the_scenery(const struct occluders *occluders, const struct texel_point *point, struct ray ray)
{
    int backs = 0;
    for (int i = 0; i < WALKS; i++) {
        ray.direction = fibonacci_hemisphere(i * WALK_STRIDE % WALKS, WALKS, point->normal);
        struct hit hit = occluders_closest(occluders, ray);
        if (hit.triangle == NONE)
            return false;
        backs += is_unseen_back(occluders, ray, hit);
    }
    return backs >= WALKS / 4;
}

bool point_has_clearance(const struct occluders *occluders, const struct texel_point *point)
{
    struct ray ray = occluders_ray_from(occluders, point, point->normal, HEADROOM * point->size);
    if (occluders_block(occluders, ray))
        return false;
    ray.origin = plus_scaled(ray.origin, point->normal, VIEWPOINT_HEIGHT * point->size);
    ray.t_max = FAR;
    return !is_between_backs(occluders, point, ray, is_unseen_back) && !is_behind_the_scenery(occluders, point, ray);
}

/* The point may be in a corner, so the rays start half way along the longest of a few. */
static bool is_a_crack(const struct occluders *occluders, const struct texel_point *point, struct ray ray,
                       float breadth)
{
    vec3 step = splat(0);
    ray.t_max = 2 * breadth * point->size;
    for (int i = 0; i < LEVEL_RAYS; i += 4) {
        ray.direction = level_direction(point, i);
        float half = occluders_closest(occluders, ray).distance / 2;
        step = square(half) > dot3(step, step) ? scaled(ray.direction, half) : step;
    }
    ray.origin = plus(ray.origin, step);
    ray.t_max = breadth * point->size;
    for (int i = 0, long_rays = 0; i < WALKS; i++) {
        ray.direction = fibonacci_hemisphere(i * WALK_STRIDE % WALKS, WALKS, point->normal);
        long_rays += !occluders_block(occluders, ray);
        if (long_rays >= WALKS / 3)
            return false;
    }
    return true;
}

static struct ray ray_from_viewpoint(const struct occluders *occluders, const struct texel_point *point)
{
    struct ray ray = occluders_ray_from(occluders, point, point->normal, FAR);
    ray.origin = viewpoint_above(occluders, point);
    return ray;
}

/* Whether none of the first `count` walks gets out, or meets too many backs. */
static bool walks_stay_in(const struct occluders *occluders, const struct texel_point *point, struct ray start,
                          vec3 outside, int count)
{
    for (int i = 0, backs = 0; i < count; i++) {
        struct ray ray = start;
        ray.direction = fibonacci_hemisphere(i * WALK_STRIDE % WALKS, WALKS, point->normal);
        for (int step = 0; step < STEPS; step++)
            if (!bounce(occluders, &ray, hash_pair(i, step), outside, &backs) || backs > MAX_BACKS)
                return false;
    }
    return true;
}

bool point_may_be_sealed_in(const struct occluders *occluders, const struct texel_point *point, vec3 outside,
                            float breadth)
{
    struct ray start = ray_from_viewpoint(occluders, point);
    return walks_stay_in(occluders, point, start, outside, 1) && !is_a_crack(occluders, point, start, breadth);
}

bool point_is_sealed_in(const struct occluders *occluders, const struct texel_point *point, vec3 outside, float breadth)
{
    if (!point_may_be_sealed_in(occluders, point, outside, breadth))
        return false;
    struct ray start = ray_from_viewpoint(occluders, point);
    return walks_stay_in(occluders, point, start, outside, WALKS)
           && !is_between_backs(occluders, point, start, occluders_hit_unpaired_back)
           && is_a_built_space(occluders, point, start);
}
