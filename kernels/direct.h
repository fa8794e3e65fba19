/* Direct light at a path's first vertex. The shadow rays of neighbouring paths are coherent there, so they are traced
 * at once and not queued. */
#pragma once

#include "kernels/occluders.h"
#include "kernels/shade.h"
#include "kernels/texel.h"

/* Where a path starts. */
struct path_origin {
    struct receiver receiver;
    uint32_t passed_group;
    struct vertex_samples samples;
    struct surface_point location; /* its triangle is NONE at a probe */
    vec3 across;                   /* on a card, the step from the receiver to the card's other side; else zero */
};

INLINE bool starts_on_card(const struct world *world, struct path_origin start)
{
    return world_has(world, FEATURE_CARDS) && dot3(start.across, start.across) > 0;
}

/* A foliage card does not shadow itself, so a ray that heads behind it starts on its other side. A finite ray keeps its
 * end point, since that is short of its light by no more than rounding. */
INLINE struct ray ray_from(const struct world *world, struct path_origin start, vec3 direction, float t_max,
                           uint32_t alpha_seed)
{
    struct ray ray = {start.receiver.position, t_max, direction, alpha_seed, start.passed_group};
    if (!world_has(world, FEATURE_CARDS) || !(dot3(direction, start.across) > 0))
        return ray;
    ray.origin = plus(ray.origin, start.across);
    if (t_max < FAR && t_max > 0) {
        vec3 to_end = plus_scaled(minus(start.receiver.position, ray.origin), direction, t_max);
        ray.direction = normalised(to_end), ray.t_max = length3(to_end);
    }
    return ray;
}

struct direct_estimate {
    vec3 light;     /* lux */
    vec3 direction; /* the mean direction towards the light, weighted by brightness */
};

INLINE vec3 shadow_towards(struct shadow_tracer *shadows, const struct world *world, struct path_origin start,
                           struct light_sample sample, uint32_t blockers, uint32_t alpha_seed)
{
    struct ray ray = ray_from(world, start, sample.direction, sample.t_max, alpha_seed);
    return cast_shadow(shadows, world, as_shadow_ray(world, ray, blockers));
}

/* A ray to the light's centre. Only its direction and t_max are set. */
INLINE struct light_sample light_centre(const struct world *world, struct sampled_light sampled, vec3 from)
{
    if (is_emitter(world, sampled))
        return sample_emitter(world, sampled.triangle, from, (vec2){4.0f / 9, 0.5f});
    const GLOBAL struct light *light = light_of_sampled(world, sampled);
    if (light->type == LIGHT_SUN)
        return (struct light_sample){scaled(light->direction, -1), FAR, splat(0), 0};
    vec3 to_centre = minus(light->position, from), direction = normalised(to_centre);
    bool bulb = light->type == LIGHT_POINT || light->type == LIGHT_SPOT;
    float distance = length3(to_centre) - (bulb ? light->radius : 0);
    float cosine = bulb ? 0.25f : -dot3(direction, light->direction);
    return (struct light_sample){direction, t_max_short_of(light->position, distance, cosine), splat(0), 0};
}

/* A ray to an area light that is seen edge-on may end anywhere. Its t_max is a height over a cosine, and both are
 * mostly rounding error. */
INLINE bool is_edge_on(const GLOBAL struct light *light, vec3 to_centre, float radius)
{
    return light_is_panel(light) && fabsf(dot3(to_centre, light->direction)) < 0x1p-8f * (length3(to_centre) + radius);
}

/* Bounds any light but the sky. The sphere has room for the rounding of a sample. t_max_short_of takes off at most
 * 2^-13 of a distance plus a coordinate, which is under 5 `size`, so a shortfall of 2^-10 `size` covers it. */
INLINE struct bounding_sphere light_bounding_sphere(const struct world *world, struct sampled_light sampled, vec3 from)
{
    vec3 centre;
    float radius;
    if (is_emitter(world, sampled)) {
        struct corners corners = corners_of(&world->scene, sampled.triangle);
        vec3 low = min3(corners.a, min3(corners.b, corners.c)), high = max3(corners.a, max3(corners.b, corners.c));
        centre = scaled(plus(low, high), 0.5f), radius = length3(minus(high, centre));
    } else {
        const GLOBAL struct light *light = light_of_sampled(world, sampled);
        if (light->type == LIGHT_SUN)
            return (struct bounding_sphere){scaled(light->direction, -1), 1.01f * light->radius, -FAR};
        centre = light->position;
        radius = light->type == LIGHT_RECT ? 0.5f * length3((vec3){light->size.x, light->size.y, 0}) : light->radius;
        if (is_edge_on(light, minus(centre, from), radius))
            return (struct bounding_sphere){minus(centre, from), radius, FAR};
    }
    float size = largest(max3(abs3(centre), abs3(from))) + radius;
    return (struct bounding_sphere){minus(centre, from), 1.01f * radius + 0x1p-17f * size, 0x1p-10f * size};
}

/* Point `index` of a golden-ratio lattice of `count` points, which each path shifts by its own random numbers. */
INLINE vec2 lattice_point(vec2 shift, uint32_t index, uint32_t count)
{
    float y = shift.y + to_fraction(index * 0x9e3779b9u);
    return (vec2){lesser((index + shift.x) / count, BELOW_ONE), y - floorf(y)};
}

/* Averages `count` shadow rays to one light. In an umbra, the cached occluder, or the one that the first ray finds,
 * hides the whole light, and the other rays are not traced. */
INLINE struct direct_estimate sample_shadows(struct shadow_tracer *shadows, const struct world *world,
                                             struct path_origin start, struct linked_choice linked, uint32_t count)
{
    struct light_choice choice = linked.choice;
    struct direct_estimate sum = {splat(0), splat(0)};
    bool may_hide = world_has(world, FEATURE_OCCLUDER_CACHE) && !is_sky(world, choice.sampled)
                    && !starts_on_card(world, start) && linked.blockers != NO_SURFACES;
    vec3 from = start.receiver.position;
    for (uint32_t i = 0, tried = NONE; i < count; i++) {
        if (may_hide && i < 2 && count - i > 2 && shadows->occluders[0] != tried) {
            tried = shadows->occluders[0];
            if (cached_occluder_hides_light(shadows, world, from, light_bounding_sphere(world, choice.sampled, from),
                                            count - i))
                break;
        }
        struct light_sample sample =
            sample_direct_light(world, start.receiver, false, choice.sampled, lattice_point(choice.random, i, count));
        if (!is_lit(sample.irradiance))
            continue;
        uint32_t alpha_seed = ray_alpha_seed(world, start.samples, 2 + i);
        vec3 light =
            product(sample.irradiance, shadow_towards(shadows, world, start, sample, linked.blockers, alpha_seed));
        sum = (struct direct_estimate){plus(sum.light, light),
                                       plus_scaled(sum.direction, sample.direction, brightness(light))};
    }
    float total = brightness(sum.light);
    return (struct direct_estimate){scaled(sum.light, linked.weight / count),
                                    scaled(sum.direction, total > 0 ? 1 / total : 0)};
}

INLINE bool is_left_to_engine(const struct world *world, const GLOBAL struct light *light, struct receiver receiver)
{
    return light->mask_channel == DRAWN_OFF_LIGHTMAPS ? is_probe(world, receiver) : light->mask_channel != NONE;
}

/* Next-event estimation at the first vertex. The semi-soft mode takes a light as unshadowed wherever its centre is in
 * view. The light is sampled without the guide's cut, since a texel's own samples are well stratified, and a small pool
 * of light that the pilot missed would show as a patch of noise. An engine draws a mixed light's direct light itself,
 * but not what comes through a surface from `behind`. */
INLINE struct direct_estimate direct_light(struct shadow_tracer *shadows, const struct world *world,
                                           struct path_origin start, bool behind)
{
    struct linked_choice linked =
        choose_linked_light(world, start.receiver, start.location.triangle, 0, start.samples.light, start.samples.bits);
    struct light_choice choice = linked.choice;
    bool sky = is_sky(world, choice.sampled), lamp = !sky && !is_emitter(world, choice.sampled);
    if (!(choice.sampled.pmf > 0)
        || (world_has(world, FEATURE_LAYERS) && lamp && !behind
            && is_left_to_engine(world, light_of_sampled(world, choice.sampled), start.receiver)))
        return (struct direct_estimate){splat(0), splat(0)};

    bool soft =
        world_has(world, FEATURE_SOFT_SHADOWS) && (!lamp || light_has_size(light_of_sampled(world, choice.sampled)));
    if (soft && !sky && world->scene.settings.semi_soft) {
        struct light_sample centre = light_centre(world, choice.sampled, start.receiver.position);
        bool in_view = centre.t_max > 0 && facing(world, start.receiver, centre.direction) > 0;
        uint32_t alpha_seed = ray_alpha_seed(world, start.samples, 1);
        vec3 through = in_view ? shadow_towards(shadows, world, start, centre, linked.blockers, alpha_seed) : splat(0);
        if (is_lit(through)) {
            struct light_sample sample =
                sample_direct_light(world, start.receiver, false, choice.sampled, choice.random);
            return (struct direct_estimate){scaled(product(sample.irradiance, through), linked.weight),
                                            sample.direction};
        }
    }
    bool several = soft && !is_probe(world, start.receiver); /* A probe needs each ray's own direction. */
    return sample_shadows(shadows, world, start, linked, several ? world->scene.settings.shadow_samples : 1);
}
