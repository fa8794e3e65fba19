/* The shade stage: what a path's ray has found, and the rays that leave from there. */
#pragma once

#include "kernels/lights.h"

/* Each point of a path has two pairs of dimensions; the first point has some more. */
enum { DIMENSION_PLACE, DIMENSION_MASK, DIMENSION_FIRST_POINT };

INLINE uint32_t light_dimension(uint32_t bounce)
{
    return DIMENSION_FIRST_POINT + 2 * bounce;
}

INLINE uint32_t onward_dimension(uint32_t bounce)
{
    return light_dimension(bounce) + 1;
}

/* Never KEY_OF_SIGHT. */
INLINE uint32_t ray_key(const struct world *world, struct sequence sequence, uint32_t dimension)
{
    return world_has(world, FEATURE_PASSABLE) ? draw_bits(sequence, dimension) >> 1 : 0;
}

/* A ray with a colour: for a path's ray the factor on the radiance that it finds, for a shadow ray the radiance that
 * it brings if it is clear. Both are as seen along the path's first ray. A black one is not traced. */
struct branch {
    struct ray ray;
    vec3 colour;
};

INLINE bool is_lit(vec3 colour)
{
    return largest(colour) > 0;
}

struct shading {
    vec3 found;           /* from the sky, or the surface's own glow */
    struct branch light;  /* a shadow ray */
    struct branch onward; /* the path's next ray */
    vec3 normal;          /* of the surface that both leave */
};

/* After the last bounce a path's ray can only find the sky or an emitter. With no emitters it is a shadow ray,
 * unless it is the first too. */
INLINE bool onward_is_shadow(const struct world *world, uint32_t bounce)
{
    return bounce > 0 && bounce == world->scene.settings.bounces && !world_has(world, FEATURE_EMITTERS);
}

INLINE bool onward_can_find_light(const struct world *world, uint32_t bounce)
{
    return bounce < world->scene.settings.bounces || world_has(world, FEATURE_SKY | FEATURE_EMITTERS);
}

INLINE struct branch branch_to_light(const struct world *world, struct receiver receiver, vec3 throughput,
                                     struct sequence sequence, uint32_t bounce)
{
    struct aim aim = take_aim(world, receiver, sequence, light_dimension(bounce));
    struct light_sample sample =
        aim.pick.chance > 0 ? light_arriving(world, receiver, aim.pick, aim.random) : no_light();
    struct ray ray = {receiver.position, sample.reach, sample.direction,
                      ray_key(world, sequence, light_dimension(bounce)), 0};
    return (struct branch){ray, scaled(product(throughput, sample.irradiance), 1 / PI)};
}

/* Russian roulette draws on the same number as the direction, so that the survivors are stratified too. */
INLINE struct branch branch_onward(const struct world *world, struct receiver receiver, vec3 throughput,
                                   struct sequence sequence, uint32_t bounce)
{
    struct branch branch = {{receiver.position, FAR, receiver.normal, 0, 0}, splat(0)};
    if (!onward_can_find_light(world, bounce))
        return branch;
    vec2 random = draw(sequence, onward_dimension(bounce));
    float survival = world->scene.settings.russian_roulette ? lesser(2 * largest(throughput), 1.0f) : 1;
    if (!falls_in(survival, &random.y))
        return branch;
    branch.ray.direction = cosine_direction(receiver.normal, random);
    branch.ray.key = ray_key(world, sequence, onward_dimension(bounce));
    branch.colour = scaled(throughput, 1 / survival);
    if (onward_is_shadow(world, bounce))
        branch.colour = product(branch.colour, sky_found(world, receiver, branch.ray.direction));
    return branch;
}

/* A bounce goes by the face's normal, which loses no energy. Stepping back along the ray keeps the point on this side
 * of any wall that stands on the triangle. */
INLINE struct receiver receiver_at_hit(struct corners corners, vec3 direction, struct hit hit)
{
    vec3 face = face_vector(corners);
    vec3 normal = scaled(face, copysignf(1 / length3(face), -dot3(face, direction)));
    struct foothold foothold = find_foothold(corners, hit.weights, normal);
    float back = lesser(4 * foothold.clearance, 0.5f * hit.distance);
    return (struct receiver){plus_scaled(foothold.position, direction, -back), normal};
}

/* `path` left a surface with the normal `left_normal`, and `hit` is its point number `bounce`, from 1.
 * `corners` are those of the triangle hit, if there is one. */
INLINE struct shading shade(const struct world *world, struct branch path, vec3 left_normal, struct hit hit,
                            struct corners corners, struct sequence sequence, uint32_t bounce)
{
    struct receiver left = {path.ray.origin, left_normal};
    struct shading shading = {splat(0), {path.ray, splat(0)}, {path.ray, splat(0)}, left_normal};
    if (hit.triangle == NONE) {
        shading.found = product(path.colour, sky_found(world, left, path.ray.direction));
        return shading;
    }
    struct coat coat = coat_at(&world->scene, world->scene.triangles[hit.triangle], hit.weights);
    shading.found = product(path.colour, emission_found(world, left, path.ray.direction, hit, corners, coat));
    if (bounce > world->scene.settings.bounces)
        return shading;
    vec3 throughput = product(path.colour, coat_albedo(&world->scene, coat));
    if (!is_lit(throughput))
        return shading;

    struct receiver receiver = receiver_at_hit(corners, path.ray.direction, hit);
    shading.light = branch_to_light(world, receiver, throughput, sequence, bounce);
    shading.onward = branch_onward(world, receiver, throughput, sequence, bounce);
    shading.normal = receiver.normal;
    return shading;
}
