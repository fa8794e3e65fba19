/* The path tracer's work at a hit: emission, next-event estimation, Russian roulette and the continuation ray.
 *
 * The steps and their order are listed once, in PATH_VERTEX_STEPS. A GPU thread runs them for one path (shade_hit).
 * The CPU runs each for a whole wave before the next (worker/cpu/shade.h), and the pilot runs the scattering steps. */
#pragma once

#include "kernels/btdf.h"
#include "kernels/continuation.h"
#include "kernels/light_cache.h"
#include "kernels/linking.h"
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
    const GLOBAL uint32_t *albedo_pixel;  /* of the albedo's texture, or NULL */
    const GLOBAL struct guide_cell *cell; /* of the guide, or NULL */
    struct cache_lookup lookup;           /* under FEATURE_LIGHT_CACHE */
    bool ends_in_cache;
    struct lobe lobe; /* that the continuation ray samples; its weight is a throughput */
    float survival;   /* the probability that Russian roulette keeps the path */
    struct direction_strategy strategy;
    vec3 direction; /* the warp of the strategy's random numbers */
};

/* What they also pass under FEATURE_DIFFUSE_TRANSMISSION, where the two rays may leave on different sides. It is apart
 * so that a wave's vertices stay small without it. */
struct two_sided_vertex {
    struct lobe light_lobe; /* that the shadow ray samples */
    const GLOBAL struct guide_cell *light_cell;
    struct vertex_samples samples; /* what sampling the lobes has left of the arrival's */
    bool skips_roulette;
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
    STEP(look_up_cache)               \
    SCATTERING_STEPS(STEP, WARP)

/* These need only the vertex's lobes, and of the arrival only `samples`, `bounce` and the hit's triangle. */
#define SCATTERING_STEPS(STEP, WARP) \
    STEP(look_up_guide)              \
    STEP(sample_shadow_ray)          \
    STEP(end_in_cache)               \
    STEP(russian_roulette_and_guide) \
    WARP(sample_cosine_hemisphere)   \
    STEP(spawn_continuation)

#define VERTEX_STEP(name)                                                                                  \
    INLINE bool name(const struct world *world, const struct arrival *arrival, struct path_vertex *vertex, \
                     struct two_sided_vertex *two_sided, struct shading *out)

INLINE bool has_two_sides(const struct world *world)
{
    return world_has(world, FEATURE_DIFFUSE_TRANSMISSION);
}

INLINE struct vertex_samples samples_left(const struct world *world, const struct arrival *arrival,
                                          const struct two_sided_vertex *two_sided)
{
    return has_two_sides(world) ? two_sided->samples : arrival->samples;
}

INLINE const GLOBAL struct guide_cell *light_cell_of(const struct world *world, const struct path_vertex *vertex,
                                                     const struct two_sided_vertex *two_sided)
{
    return has_two_sides(world) ? two_sided->light_cell : vertex->cell;
}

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

INLINE float material_bounce_scale(const struct world *world, struct surface_interaction interaction)
{
    bool has_scales = world_has(world, FEATURE_BOUNCE_SCALES) && world->scene.material_bounce_count;
    return has_scales ? world->scene.material_bounces[interaction.material - world->scene.materials] : 1;
}

INLINE float light_bounce_scale(const struct world *world, struct sampled_light sampled)
{
    bool has_scale = world_has(world, FEATURE_BOUNCE_SCALES) && world->scene.light_bounce_count
                     && !is_sky(world, sampled) && !is_emitter(world, sampled);
    return has_scale ? world->scene.light_bounces[sampled.link & LINK_INDEX] : 1;
}

/* The ray that follows the last bounce only looks for emission. */
VERTEX_STEP(evaluate_surface)
{
    (void)two_sided;
    struct weighted_ray path = arrival->path;
    struct hit hit = arrival->hit;
    struct receiver previous = {path.ray.origin, arrival->previous_normal};
    struct surface_interaction interaction = interaction_of_hit(world, hit.triangle, hit.barycentrics);
    uint32_t reflections = reflections_at(world, arrival->samples, arrival->bounce);
    out->emitted =
        product(path.colour, emission_with_mis(world, previous, reflections > 1, path.ray.direction, hit, interaction));
    vertex->lobe.weight =
        product(path.colour, scaled(interaction_colour(interaction), material_bounce_scale(world, interaction)));
    vertex->albedo_pixel = stochastic_albedo_pixel(&world->scene, interaction, hash(arrival->samples.bits));
    return reflections <= world->scene.settings.bounces;
}

/* An opaque surface has one lobe. With diffuse transmission, each of the two rays samples a side. A hit on a diffuser
 * skips Russian roulette, since a ray that was aimed at it has a tiny weight and is about to find very bright light. */
VERTEX_STEP(select_lobes)
{
    (void)out;
    struct hit hit = arrival->hit;
    vec3 direction = arrival->path.ray.direction;
    struct lobe reflected = {receiver_at_hit(arrival->spawn, direction, hit), vertex->lobe.weight, false};
    if (vertex->albedo_pixel)
        reflected.weight = product(reflected.weight, xyz(decode_pixel(*vertex->albedo_pixel, true)));
    if (world_has(world, FEATURE_BOUNCE_SCALES)) /* An albedo over 1 would make light grow without end. */
        reflected.weight = min3(reflected.weight, arrival->path.colour);
    vertex->lobe = reflected;
    if (has_two_sides(world))
        *two_sided = (struct two_sided_vertex){.light_lobe = reflected, .samples = arrival->samples};
    if (!transmits_diffusely(world, hit.triangle))
        return true;

    struct btdf_value btdf = btdf_at(&world->scene, interaction_of_hit(world, hit.triangle, hit.barycentrics));
    struct lobe transmitted = {receiver_behind_hit(arrival->spawn, direction, hit),
                               scaled(product(arrival->path.colour, btdf.colour), btdf.factor), true};
    reflected.weight = scaled(reflected.weight, 1 - btdf.factor);
    struct sampled_lobes lobes =
        sample_lobes(world, reflected, transmitted, &two_sided->samples.light.y, &two_sided->samples.continuation.y);
    vertex->lobe = lobes.continuation;
    two_sided->light_lobe = lobes.light;
    two_sided->skips_roulette = is_within_diffuser(world, reflected.receiver.position);
    return true;
}

/* The cache has the light of one side, so a surface with diffuse transmission does not use it. */
VERTEX_STEP(look_up_cache)
{
    (void)two_sided, (void)out;
    if (!world_has(world, FEATURE_LIGHT_CACHE))
        return true;
    bool front = dot3(arrival->spawn.normal, arrival->path.ray.direction) < 0;
    vertex->lookup = locate_in_cache(world, arrival->hit, front, arrival->samples, arrival->bounce);
    if (transmits_diffusely(world, arrival->hit.triangle))
        vertex->lookup.entry = 0;
    return true;
}

VERTEX_STEP(look_up_guide)
{
    (void)arrival, (void)out;
    vertex->cell = find_cell(world, vertex->lobe.receiver);
    if (has_two_sides(world))
        two_sided->light_cell = two_sided->light_lobe.behind == vertex->lobe.behind
                                    ? vertex->cell
                                    : find_cell(world, two_sided->light_lobe.receiver);
    return true;
}

INLINE bool skips_roulette(const struct world *world, const struct two_sided_vertex *two_sided)
{
    return has_two_sides(world) && two_sided->skips_roulette;
}

/* Next-event estimation. Where the guide has a cell, Russian roulette may spare the shadow ray. It does so less
 * often where the path ends in the cache, since that ray is then all the noise that is left. The path goes on after all
 * if the light is near. Either way it estimates the same light, so that choice adds no bias. */
VERTEX_STEP(sample_shadow_ray)
{
    vertex->ends_in_cache = is_cached(world, vertex->lookup);
    if (!world_has(world, FEATURE_LIGHTS))
        return true;
    struct lobe lobe = has_two_sides(world) ? two_sided->light_lobe : vertex->lobe;
    struct vertex_samples samples = samples_left(world, arrival, two_sided);
    const GLOBAL struct guide_cell *cell = light_cell_of(world, vertex, two_sided);
    float survival =
        skips_roulette(world, two_sided) ? 1 : light_survival(cell, scaled(lobe.weight, vertex->ends_in_cache ? 2 : 1));
    if (cell && !sample_event(survival, &samples.light.y))
        return true;
    struct linked_choice linked = choose_linked_light(world, lobe.receiver, arrival->hit.triangle, cut_of(world, cell),
                                                      samples.light, samples.bits);
    struct light_choice choice = linked.choice;
    struct light_sample sample = choice.sampled.pmf > 0
                                     ? sample_direct_light(world, lobe.receiver, true, choice.sampled, choice.random)
                                     : no_light();
    struct ray ray = {lobe.receiver.position, sample.t_max, sample.direction, ray_alpha_seed(world, samples, 1), 0};
    float weight = linked.weight * light_bounce_scale(world, choice.sampled) / (PI * survival);
    out->light = (struct weighted_ray){as_shadow_ray(world, ray, linked.blockers),
                                       scaled(product(lobe.weight, sample.irradiance), weight)};
    if (vertex->ends_in_cache && is_lit(sample.irradiance))
        vertex->ends_in_cache = sample.t_max > LEAST_LIGHT_DISTANCE * vertex->lookup.texel_size;
    return true;
}

VERTEX_STEP(end_in_cache)
{
    (void)arrival, (void)two_sided;
    if (!world_has(world, FEATURE_LIGHT_CACHE) || !vertex->ends_in_cache)
        return true;
    vec3 reflected = product(vertex->lobe.weight, entry_irradiance(*vertex->lookup.entry));
    out->emitted = plus_scaled(out->emitted, reflected, 1 / PI);
    return false;
}

/* Russian roulette uses the same random number as the direction, so that the survivors are stratified too. */
VERTEX_STEP(russian_roulette_and_guide)
{
    (void)out;
    if (!continuation_can_find_light(world, arrival->bounce))
        return false;
    struct lobe lobe = vertex->lobe;
    const GLOBAL struct guide_cell *cell = vertex->cell;
    vec2 random = samples_left(world, arrival, two_sided).continuation;
    vertex->survival = skips_roulette(world, two_sided) ? 1 : continuation_survival(world, cell, lobe.weight);
    if (!sample_event(vertex->survival, &random.y))
        return false;
    vertex->strategy = choose_direction_strategy(world, lobe.receiver, cell, random, arrival->bounce);
    return true;
}

/* A ray that can find only the sky is multiplied by the sky's radiance now, and so becomes a shadow ray. */
VERTEX_STEP(spawn_continuation)
{
    struct receiver receiver = vertex->lobe.receiver;
    struct continuation_sample sample = finish_direction(world, receiver, vertex->strategy, vertex->direction);
    vec3 colour = scaled(vertex->lobe.weight, sample.weight / vertex->survival);
    if (continuation_is_shadow_ray(world, arrival->bounce))
        colour = product(
            colour, sky_radiance_with_mis(world, receiver, sample.direction, sky_pixel_of(world, sample.direction)));
    struct ray ray = {receiver.position, FAR, sample.direction,
                      ray_alpha_seed(world, samples_left(world, arrival, two_sided), 0), 0};
    out->continuation = (struct weighted_ray){ray, colour};
    out->normal = receiver.normal;
    return true;
}

/* These expand a list of steps for one path, in a function that has `world`, `arrival`, `vertex`, `two_sided` and
 * `shading`. */
#define RUN_STEP(step)                                         \
    if (!step(world, &arrival, &vertex, &two_sided, &shading)) \
        return shading;
#define RUN_WARP(warp) vertex.direction = warp(vertex.lobe.receiver.normal, vertex.strategy.random);

INLINE struct shading shade_hit(const struct world *world, struct arrival arrival)
{
    struct path_vertex vertex = {.albedo_pixel = 0};
    struct two_sided_vertex two_sided;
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
