/* The shade stage: what a path's ray has found, and the rays that leave from there. */
#pragma once

#include "kernels/btdf.h"
#include "kernels/diffusers.h"
#include "kernels/guide.h"
#include "kernels/light_sampling.h"
#include "kernels/shading_record.h"

/* Each point of a path has two pairs of dimensions; the first point has one more. */
enum { DIMENSION_POSITION, DIMENSION_FIRST_VERTEX };

/* The random numbers of one point. */
struct vertex_samples {
    vec2 light, continuation;
    uint32_t bits;
};

INLINE struct vertex_samples draw_vertex_samples(struct sequence sequence, uint32_t bounce)
{
    uint32_t dimension = DIMENSION_FIRST_VERTEX + 2 * bounce;
    return (struct vertex_samples){sobol_2d(sequence, dimension), sobol_2d(sequence, dimension + 1),
                                   random_bits(sequence, dimension)};
}

/* For one of the rays that leave a point: its own is number 0. Never ALPHA_SEED_OPAQUE_ONLY. */
INLINE uint32_t ray_alpha_seed(const struct world *world, struct vertex_samples samples, uint32_t ray)
{
    return world_has(world, FEATURE_PASSABLE) ? (samples.bits + ray * 0x632be5abu) >> 1 : 0;
}

/* A ray with a colour: for a path's ray the factor on the radiance that it finds, for a shadow ray the radiance that
 * it brings if it is clear. Both are as seen along the path's first ray, in the path's unit. A black one is not traced.
 */
struct weighted_ray {
    struct ray ray;
    vec3 colour;
};

INLINE bool is_lit(vec3 colour)
{
    return largest(colour) > 0;
}

struct shading {
    vec3 emitted;                       /* the surface's own glow */
    struct weighted_ray light;        /* a shadow ray */
    struct weighted_ray continuation; /* the path's next ray */
    vec3 normal;                      /* of the side that the latter leaves */
};

/* After the last bounce a path's ray can only find the sky or an emitter. With no emitters it is a shadow ray,
 * unless it is the first too. */
INLINE bool continuation_is_shadow_ray(const struct world *world, uint32_t bounce)
{
    return bounce > 0 && bounce == world->scene.settings.bounces && !world_has(world, FEATURE_EMITTERS);
}

INLINE bool continuation_can_find_light(const struct world *world, uint32_t bounce)
{
    return bounce < world->scene.settings.bounces || world_has(world, FEATURE_SKY | FEATURE_EMITTERS);
}

/* `chance` is of surviving Russian roulette, which is 1 with no cell. */
INLINE struct weighted_ray sample_shadow_ray(const struct world *world, struct receiver receiver,
                                             const GLOBAL struct guide_cell *cell, vec3 throughput, float probability,
                                             struct vertex_samples samples)
{
    if (cell && !sample_event(probability, &samples.light.y))
        return (struct weighted_ray){.colour = {0, 0, 0}};
    struct light_choice choice = choose_light(world, receiver, cut_of(world, cell), samples.light, samples.bits);
    struct light_sample sample =
        choice.sampled.pmf > 0 ? sample_direct_light(world, receiver, true, choice.sampled, choice.random) : no_light();
    struct ray ray = {receiver.position, sample.t_max, sample.direction, ray_alpha_seed(world, samples, 1), 0};
    return (struct weighted_ray){ray, scaled(product(throughput, sample.irradiance), 1 / (PI * probability))};
}

/* How a path goes on, in a scene with no diffusers. A CPU makes the directions of many at once. */
struct heading {
    vec2 random; /* for sample_cosine_hemisphere */
    float weight;
};

/* False if it ends. Russian roulette draws on the same number as the direction, so that the survivors are stratified
 * too. */
INLINE bool choose_heading(const struct world *world, const GLOBAL struct guide_cell *cell, vec3 throughput,
                           struct vertex_samples samples, uint32_t bounce, struct heading *heading)
{
    if (!continuation_can_find_light(world, bounce))
        return false;
    heading->random = samples.continuation;
    float probability = continuation_survival(world, cell, throughput);
    if (!sample_event(probability, &heading->random.y))
        return false;
    heading->weight = guide_direction(cell, &heading->random) / probability;
    return true;
}

INLINE struct weighted_ray branch_along(const struct world *world, struct receiver receiver, vec3 direction,
                                        vec3 colour, struct vertex_samples samples, uint32_t bounce)
{
    if (continuation_is_shadow_ray(world, bounce))
        colour = product(colour, sky_radiance_with_mis(world, receiver, direction));
    return (struct weighted_ray){{receiver.position, FAR, direction, ray_alpha_seed(world, samples, 0), 0}, colour};
}

/* `chance` is of surviving Russian roulette. */
INLINE struct weighted_ray branch_onward(const struct world *world, struct lobe lobe,
                                         const GLOBAL struct guide_cell *cell, float probability,
                                         struct vertex_samples samples, uint32_t bounce)
{
    vec2 random = samples.continuation;
    if (!continuation_can_find_light(world, bounce) || !sample_event(probability, &random.y))
        return (struct weighted_ray){{lobe.receiver.position, FAR, lobe.receiver.normal, 0, 0}, splat(0)};
    struct continuation_sample sample = sample_continuation(world, lobe.receiver, cell, random, bounce);
    return branch_along(world, lobe.receiver, sample.direction, scaled(lobe.weight, sample.weight / probability),
                        samples, bounce);
}

/* A bounce goes by the face's normal, which loses no energy. Stepping back along the ray keeps the point on this side
 * of any wall that stands on the triangle. */
INLINE struct receiver receiver_at_hit(struct spawn_triangle spawn, vec3 direction, struct hit hit)
{
    spawn.normal = scaled(spawn.normal, copysignf(1.0f, -dot3(spawn.normal, direction)));
    float back = lesser(4 * spawn.ray_offset, 0.5f * hit.distance);
    return (struct receiver){plus_scaled(spawn_above(spawn, hit.barycentrics), direction, -back), spawn.normal};
}

/* Likewise on the side of the triangle that the ray did not come from. */
INLINE struct receiver receiver_behind_hit(struct spawn_triangle spawn, vec3 direction, struct hit hit)
{
    return receiver_at_hit(spawn, mirrored(direction, spawn.normal), hit);
}

/* What a path's ray brings if it hits nothing. It left a surface with the normal `left_normal`. */
INLINE vec3 shade_miss(const struct world *world, struct weighted_ray path, vec3 left_normal)
{
    return product(path.colour,
                   sky_radiance_with_mis(world, (struct receiver){path.ray.origin, left_normal}, path.ray.direction));
}

/* A hit is shaded in steps, each of which finds an address that the next one reads. A CPU takes a whole wave through
 * one step before the next, so that it waits for many reads at once. */
struct meeting {
    vec3 emitted, throughput;       /* the latter lacks the pixel's colour */
    const GLOBAL uint32_t *pixel; /* or NULL */
};

INLINE struct meeting meet_surface(const struct world *world, struct weighted_ray path, vec3 left_normal,
                                   struct hit hit, struct vertex_samples samples, uint32_t bounce)
{
    struct receiver left = {path.ray.origin, left_normal};
    struct surface_interaction interaction = interaction_of_hit(world, hit.triangle, hit.barycentrics);
    return (struct meeting){
        product(path.colour, emission_with_mis(world, left, bounce > 1, path.ray.direction, hit, interaction)),
        product(path.colour, interaction_colour(interaction)),
        stochastic_albedo_pixel(&world->scene, interaction, hash(samples.bits))};
}

INLINE vec3 throughput_after(struct meeting meeting)
{
    return meeting.pixel ? product(meeting.throughput, xyz(decode_pixel(*meeting.pixel, true))) : meeting.throughput;
}

/* For a hit that transmits diffusely. `reflected` is the lobe that it would have if it were opaque. */
INLINE struct sampled_lobes hit_lobes(const struct world *world, struct weighted_ray path, struct hit hit,
                                      struct spawn_triangle spawn, struct lobe reflected,
                                      struct vertex_samples *samples)
{
    struct btdf_value btdf = btdf_at(&world->scene, interaction_of_hit(world, hit.triangle, hit.barycentrics));
    struct lobe transmitted = {receiver_behind_hit(spawn, path.ray.direction, hit),
                               scaled(product(path.colour, btdf.colour), btdf.factor), true};
    reflected.weight = scaled(reflected.weight, 1 - btdf.factor);
    return sample_lobes(world, reflected, transmitted, &samples->light.y, &samples->continuation.y);
}

/* The steps after meet_surface. On a diffuser there is no Russian roulette: a ray that was aimed at it has a tiny
 * weight and is about to find very bright light. */
INLINE struct shading leave_hit(const struct world *world, struct weighted_ray path, struct hit hit,
                                struct spawn_triangle spawn, struct meeting meeting, struct vertex_samples samples,
                                uint32_t bounce)
{
    struct lobe reflected = {receiver_at_hit(spawn, path.ray.direction, hit), throughput_after(meeting), false};
    struct sampled_lobes lobes = {reflected, reflected};
    bool on_diffuser = false;
    if (transmits_diffusely(world, hit.triangle)) {
        lobes = hit_lobes(world, path, hit, spawn, reflected, &samples);
        on_diffuser = is_within_diffuser(world, reflected.receiver.position);
    }
    struct lobe light = lobes.light, continuation = lobes.continuation;
    const GLOBAL struct guide_cell *cell = find_cell(world, light.receiver);
    const GLOBAL struct guide_cell *continuation_cell =
        continuation.behind == light.behind ? cell : find_cell(world, continuation.receiver);
    float light_probability = on_diffuser ? 1 : light_survival(cell, light.weight);
    float continuation_probability =
        on_diffuser ? 1 : continuation_survival(world, continuation_cell, continuation.weight);
    return (struct shading){
        meeting.emitted, sample_shadow_ray(world, light.receiver, cell, light.weight, light_probability, samples),
        branch_onward(world, continuation, continuation_cell, continuation_probability, samples, bounce),
        continuation.receiver.normal};
}

/* All the steps, where a path's ray hits `plate`, at its point number `bounce`, from 1. */
INLINE struct shading shade_hit(const struct world *world, struct weighted_ray path, vec3 left_normal, struct hit hit,
                                struct spawn_triangle spawn, struct vertex_samples samples, uint32_t bounce)
{
    struct meeting meeting = meet_surface(world, path, left_normal, hit, samples, bounce);
    if (bounce > world->scene.settings.bounces)
        return (struct shading){.emitted = meeting.emitted};
    return leave_hit(world, path, hit, spawn, meeting, samples, bounce);
}
