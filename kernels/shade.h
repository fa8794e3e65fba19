/* The path tracer's work at a hit: emission, next-event estimation, Russian roulette and the continuation ray.
 *
 * The steps and their order are listed once, in PATH_VERTEX_STEPS. A GPU thread runs them for one path (shade_hit).
 * The CPU runs each for a whole wave before the next (worker/cpu/shade.h), and the pilot runs the scattering steps. */
#pragma once

#include "kernels/btdf.h"
#include "kernels/continuation.h"
#include "kernels/path.h"
#include "kernels/shading_record.h"

/* What the steps read: a continuation ray and its hit. */
struct arrival {
    struct weighted_ray path;
    vec3 previous_normal; /* at the vertex that the ray left, for MIS */
    struct hit hit;
    struct spawn_triangle spawn; /* of the triangle that it hit */
    struct vertex_samples samples;
    uint32_t bounce; /* the number of this vertex, from 1 */
};

/* What the steps pass to each other. Most steps end by finding an address that the next one reads, so that a CPU can
 * prefetch for a whole wave between them. */
struct path_vertex {
    vec3 reflected;                      /* the throughput times the albedo, without the albedo's texture */
    const GLOBAL uint32_t *albedo_pixel; /* of that texture, or NULL */
    struct sampled_lobes lobes;          /* their weights are throughputs */
    struct vertex_samples samples;       /* what sampling the lobes has left of the arrival's */
    bool skips_roulette;
    const GLOBAL struct guide_cell *light_cell, *continuation_cell; /* for each lobe, or NULL */
    float survival; /* the probability that Russian roulette keeps the path */
    struct direction_strategy strategy;
    vec3 direction; /* the warp of the strategy's random numbers */
};

/* What the steps give to the back end. It starts as zero, and a step sets only what it makes. */
struct shading {
    vec3 emitted;                     /* radiance to add to the path now */
    struct weighted_ray light;        /* the shadow ray */
    struct weighted_ray continuation; /* the path's next ray */
    vec3 normal;                      /* of the side that the continuation ray leaves */
};

/* Each STEP is a function that is declared by VERTEX_STEP, and returns false if the path ends there. WARP names a
 * function of the continuation lobe's normal and the strategy's random numbers, whose result becomes `direction`. */
#define PATH_VERTEX_STEPS(STEP, WARP) \
    STEP(evaluate_surface)            \
    STEP(select_lobes)                \
    SCATTERING_STEPS(STEP, WARP)

/* These need only the vertex's lobes and samples, and of the arrival only `bounce`. */
#define SCATTERING_STEPS(STEP, WARP) \
    STEP(look_up_guide)              \
    STEP(sample_shadow_ray)          \
    STEP(russian_roulette_and_guide) \
    WARP(sample_cosine_hemisphere)   \
    STEP(spawn_continuation)

#define VERTEX_STEP(name)                                                                                  \
    INLINE bool name(const struct world *world, const struct arrival *arrival, struct path_vertex *vertex, \
                     struct shading *out)

/* A bounce uses the geometric normal, which loses no energy. Stepping back along the ray keeps the point on this side
 * of any wall that stands on the triangle. */
INLINE struct receiver receiver_at_hit(struct spawn_triangle spawn, vec3 direction, struct hit hit)
{
    spawn.normal = scaled(spawn.normal, copysignf(1.0f, -dot3(spawn.normal, direction)));
    float back = lesser(4 * spawn.ray_offset, 0.5f * hit.distance);
    return (struct receiver){plus_scaled(spawn_above(spawn, hit.barycentrics), direction, -back), spawn.normal};
}

/* The same on the side of the triangle that the ray did not come from. */
INLINE struct receiver receiver_behind_hit(struct spawn_triangle spawn, vec3 direction, struct hit hit)
{
    return receiver_at_hit(spawn, mirrored(direction, spawn.normal), hit);
}

/* The ray that follows the last bounce only looks for emission. */
VERTEX_STEP(evaluate_surface)
{
    struct weighted_ray path = arrival->path;
    struct hit hit = arrival->hit;
    struct receiver previous = {path.ray.origin, arrival->previous_normal};
    struct surface_interaction interaction = interaction_of_hit(world, hit.triangle, hit.barycentrics);
    out->emitted = product(
        path.colour, emission_with_mis(world, previous, arrival->bounce > 1, path.ray.direction, hit, interaction));
    vertex->reflected = product(path.colour, interaction_colour(interaction));
    vertex->albedo_pixel = stochastic_albedo_pixel(&world->scene, interaction, hash(arrival->samples.bits));
    return arrival->bounce <= world->scene.settings.bounces;
}

/* An opaque surface has one lobe. With diffuse transmission, each of the two rays samples a side. A hit on a diffuser
 * skips Russian roulette, since a ray that was aimed at it has a tiny weight and is about to find very bright light. */
VERTEX_STEP(select_lobes)
{
    (void)out;
    struct hit hit = arrival->hit;
    vec3 direction = arrival->path.ray.direction;
    struct lobe reflected = {receiver_at_hit(arrival->spawn, direction, hit), vertex->reflected, false};
    if (vertex->albedo_pixel)
        reflected.weight = product(reflected.weight, xyz(decode_pixel(*vertex->albedo_pixel, true)));
    vertex->lobes = (struct sampled_lobes){reflected, reflected};
    vertex->samples = arrival->samples;
    vertex->skips_roulette = false;
    if (!transmits_diffusely(world, hit.triangle))
        return true;

    struct btdf_value btdf = btdf_at(&world->scene, interaction_of_hit(world, hit.triangle, hit.barycentrics));
    struct lobe transmitted = {receiver_behind_hit(arrival->spawn, direction, hit),
                               scaled(product(arrival->path.colour, btdf.colour), btdf.factor), true};
    reflected.weight = scaled(reflected.weight, 1 - btdf.factor);
    vertex->lobes =
        sample_lobes(world, reflected, transmitted, &vertex->samples.light.y, &vertex->samples.continuation.y);
    vertex->skips_roulette = is_within_diffuser(world, reflected.receiver.position);
    return true;
}

VERTEX_STEP(look_up_guide)
{
    (void)arrival, (void)out;
    struct lobe light = vertex->lobes.light, continuation = vertex->lobes.continuation;
    bool same_side = !world_has(world, FEATURE_DIFFUSE_TRANSMISSION) || continuation.behind == light.behind;
    vertex->light_cell = find_cell(world, light.receiver);
    vertex->continuation_cell = same_side ? vertex->light_cell : find_cell(world, continuation.receiver);
    return true;
}

INLINE bool skips_roulette(const struct world *world, const struct path_vertex *vertex)
{
    return world_has(world, FEATURE_DIFFUSERS) && vertex->skips_roulette;
}

/* Next-event estimation. Where the guide has a cell, Russian roulette may spare the shadow ray. */
VERTEX_STEP(sample_shadow_ray)
{
    (void)arrival;
    if (!world_has(world, FEATURE_LIGHTS))
        return true;
    struct lobe lobe = vertex->lobes.light;
    struct vertex_samples samples = vertex->samples;
    const GLOBAL struct guide_cell *cell = vertex->light_cell;
    float survival = skips_roulette(world, vertex) ? 1 : light_survival(cell, lobe.weight);
    if (cell && !sample_event(survival, &samples.light.y))
        return true;
    struct light_choice choice = choose_light(world, lobe.receiver, cut_of(world, cell), samples.light, samples.bits);
    struct light_sample sample = choice.sampled.pmf > 0
                                     ? sample_direct_light(world, lobe.receiver, true, choice.sampled, choice.random)
                                     : no_light();
    struct ray ray = {lobe.receiver.position, sample.t_max, sample.direction, ray_alpha_seed(world, samples, 1), 0};
    out->light = (struct weighted_ray){ray, scaled(product(lobe.weight, sample.irradiance), 1 / (PI * survival))};
    return true;
}

/* Russian roulette uses the same random number as the direction, so that the survivors are stratified too. */
VERTEX_STEP(russian_roulette_and_guide)
{
    (void)out;
    if (!continuation_can_find_light(world, arrival->bounce))
        return false;
    struct lobe lobe = vertex->lobes.continuation;
    const GLOBAL struct guide_cell *cell = vertex->continuation_cell;
    vec2 random = vertex->samples.continuation;
    vertex->survival = skips_roulette(world, vertex) ? 1 : continuation_survival(world, cell, lobe.weight);
    if (!sample_event(vertex->survival, &random.y))
        return false;
    vertex->strategy = choose_direction_strategy(world, lobe.receiver, cell, random, arrival->bounce);
    return true;
}

/* A ray that can find only the sky is multiplied by the sky's radiance now, and so becomes a shadow ray. */
VERTEX_STEP(spawn_continuation)
{
    struct receiver receiver = vertex->lobes.continuation.receiver;
    struct continuation_sample sample = finish_direction(world, receiver, vertex->strategy, vertex->direction);
    vec3 colour = scaled(vertex->lobes.continuation.weight, sample.weight / vertex->survival);
    if (continuation_is_shadow_ray(world, arrival->bounce))
        colour = product(
            colour, sky_radiance_with_mis(world, receiver, sample.direction, sky_pixel_of(world, sample.direction)));
    struct ray ray = {receiver.position, FAR, sample.direction, ray_alpha_seed(world, vertex->samples, 0), 0};
    out->continuation = (struct weighted_ray){ray, colour};
    out->normal = receiver.normal;
    return true;
}

/* These expand a list of steps for one path, in a function that has `world`, `arrival`, `vertex` and `shading`. */
#define RUN_STEP(step)                             \
    if (!step(world, &arrival, &vertex, &shading)) \
        return shading;
#define RUN_WARP(warp) vertex.direction = warp(vertex.lobes.continuation.receiver.normal, vertex.strategy.random);

INLINE struct shading shade_hit(const struct world *world, struct arrival arrival)
{
    struct path_vertex vertex;
    struct shading shading = {.emitted = {0, 0, 0}};
    PATH_VERTEX_STEPS(RUN_STEP, RUN_WARP)
    return shading;
}

/* The radiance to add to a path whose ray hit nothing. `sky_pixel` is from sky_pixel_of. */
INLINE vec3 shade_miss(const struct world *world, struct weighted_ray path, vec3 previous_normal, uint32_t sky_pixel)
{
    struct receiver previous = {path.ray.origin, previous_normal};
    return product(path.colour, sky_radiance_with_mis(world, previous, path.ray.direction, sky_pixel));
}
