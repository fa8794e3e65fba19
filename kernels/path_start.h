/* A path's first vertex: from a texel or probe and a sample's number to its direct light and its first ray. */
#pragma once

#include "kernels/gather.h"
#include "kernels/item.h"
#include "kernels/shadowmask.h"

/* `place` is in the unit square. */
INLINE struct path_origin texel_start(const struct traversal *traversal, const struct world *world,
                                      struct batch_item item, const GLOBAL struct fragment *fragments, vec2 place)
{
    const struct scene *scene = &world->scene;
    if (item.sites)
        place = site_position(pick_bit(item.sites, place.x));
    struct surface_point location = sample_texel(fragments + item.first, item.fragment_count, place);
    struct triangle triangle = scene->triangles[location.triangle];
    struct spawn_triangle spawn = spawn_triangle_at(traversal, world, location.triangle);
    vec3 position = spawn_above(spawn, location.barycentrics);
    if (item_is_over_decal(item))
        position = plus_scaled(position, spawn.normal, decal_lift_height(item.lift));
    else if (item.lift)
        position = plus_scaled(
            position, curvature_lift(scene, triangle, triangle_corners(scene, triangle), location.barycentrics),
            item.lift * (1.0f / FULL_LIFT));
    uint32_t passed_group = world_has(world, FEATURE_GROUPS) ? scene->surfaces[triangle.surface].passed_group : 0;
    bool card = world_has(world, FEATURE_CARDS) && triangle_is_card(scene, triangle);
    return (struct path_origin){
        .receiver = {position, smooth_normal(scene, triangle, location.barycentrics, spawn.normal)},
        .passed_group = passed_group,
        .location = location,
        .across = card ? minus(spawn_below(spawn, location.barycentrics), position) : splat(0)};
}

/* An anchor of the light cache gathers light as a hit does: on the flat triangle, and about its own normal. */
INLINE struct path_origin anchor_start(const struct traversal *traversal, const struct world *world,
                                       struct batch_item item, const GLOBAL struct fragment *fragments, vec2 place)
{
    struct surface_point location = sample_texel(fragments + item.first, item.fragment_count, place);
    struct spawn_triangle spawn = spawn_triangle_at(traversal, world, location.triangle);
    return (struct path_origin){.receiver = {spawn_above(spawn, location.barycentrics), spawn.normal},
                                .location = location};
}

/* `place` is the path's Sobol point for DIMENSION_POSITION. */
INLINE struct path_origin path_start(const struct traversal *traversal, const struct world *world,
                                     struct batch_item item, const GLOBAL struct fragment *fragments, vec2 place,
                                     struct vertex_samples samples)
{
    bool probe = world_has(world, FEATURE_PROBES) && item.fragment_count == 0;
    struct path_origin start = probe ? (struct path_origin){.receiver = {world->scene.probes[item.first], splat(0)},
                                                            .location = {.triangle = NONE}}
                               : builds_cache(world, samples) ? anchor_start(traversal, world, item, fragments, place)
                                                              : texel_start(traversal, world, item, fragments, place);
    start.samples = samples;
    return start;
}

/* Light subsampling. In full light or full shadow, only one path in 2^halvings samples direct light, and has that
 * weight. The others have weight 0. Those that do are an aligned run in each quarter of the pass, so they are
 * stratified and the pass's variance estimate stays valid. */
INLINE float direct_weight(uint32_t halvings, uint32_t sample_in_pass, uint32_t pass)
{
    uint32_t quarter = pass / QUARTERS;
    return !halvings || (sample_in_pass & (quarter - 1)) < quarter >> halvings ? 1u << halvings : 0;
}

/* Whether a path with that weight has nothing at all to do. */
INLINE bool path_is_idle(const struct world *world, float lighting)
{
    return lighting == 0 && is_direct_only(&world->scene.settings);
}

struct first_vertex {
    vec4 direct; /* lux; w: the path's unit, from path_unit */
    struct weighted_ray path;
    vec3 normal;
    struct path_aovs aovs;
};

/* A texel with diffuse transmission gathers light on both its sides. It stores the value that gives the radiance of its
 * front when an engine multiplies by the base colour. Any other origin has one lobe. */
INLINE struct sampled_lobes start_lobes(const struct traversal *traversal, const struct world *world,
                                        struct path_origin start, struct vertex_samples *samples)
{
    struct lobe front = {start.receiver, splat(1), false};
    if (start.location.triangle == NONE || !transmits_diffusely(world, start.location.triangle))
        return (struct sampled_lobes){front, front};
    struct surface_interaction interaction =
        interaction_of_hit(world, start.location.triangle, start.location.barycentrics);
    struct btdf_value btdf = btdf_at(&world->scene, interaction);
    vec3 behind =
        starts_on_card(world, start)
            ? start.receiver.position
            : spawn_below(spawn_triangle_at(traversal, world, start.location.triangle), start.location.barycentrics);
    struct lobe back = {{behind, scaled(start.receiver.normal, -1)},
                        scaled(btdf_colour_ratio(&world->scene, interaction, btdf), btdf.factor),
                        true};
    front.weight = splat(1 - btdf.factor);
    return sample_lobes(world, front, back, &samples->light.y, &samples->continuation.y);
}

INLINE struct path_origin start_in_lobe(struct path_origin start, struct lobe lobe, struct vertex_samples samples)
{
    start.receiver = lobe.receiver, start.samples = samples;
    return start;
}

/* In the directional layer, light from behind counts as coming from its mirror image in front. */
INLINE vec3 layer_direction(struct lobe lobe, vec3 direction)
{
    return lobe.behind ? mirrored(direction, lobe.receiver.normal) : direction;
}

/* `lighting` is the path's direct_weight. */
INLINE struct first_vertex shade_first_vertex(struct shadow_tracer *shadows, const struct world *world,
                                              struct path_origin start, float lighting)
{
    bool probe = is_probe(world, start.receiver), anchor = builds_cache(world, start.samples);
    struct vertex_samples samples = start.samples;
    struct sampled_lobes lobes = start_lobes(shadows->traversal, world, start, &samples);
    struct direct_estimate direct = {splat(0), splat(0)};
    if (lighting > 0 && !anchor)
        direct = direct_light(shadows, world, start_in_lobe(start, lobes.light, samples), lobes.light.behind);

    uint32_t layers = world_has(world, FEATURE_LAYERS) && !probe && !anchor ? world->scene.settings.layers : 0;
    bool goes_on = continuation_can_find_light(world, 0);
    struct receiver receiver = lobes.continuation.receiver;
    struct ray ray = {receiver.position, FAR, receiver.normal, 0, start.passed_group};
    const GLOBAL struct guide_cell *cell = find_cell(world, receiver);
    float unit = path_unit(world, cell), weight = 1;
    if (goes_on || layers) {
        struct continuation_sample sample = sample_first_direction(world, receiver, cell, samples.continuation);
        weight = sample.weight * (is_direct_only(&world->scene.settings) ? lighting : 1);
        ray = ray_from(world, start_in_lobe(start, lobes.continuation, samples), sample.direction, FAR,
                       ray_alpha_seed(world, samples, 0));
    }
    struct path_aovs aovs = {with_w(layer_direction(lobes.light, direct.direction), 0),
                             with_w(layer_direction(lobes.continuation, ray.direction), 0),
                             {0, 0, 0, 0}};
    if (layers & LAYER_SHADOWMASK)
        aovs.mask = mixed_light_visibility(shadows, world, start);
    if (layers & LAYER_OCCLUSION) {
        vec3 direction = sample_cosine_hemisphere(start.receiver.normal, start.samples.continuation);
        struct ray nearby = ray_from(world, start, direction, world->scene.settings.occlusion_distance, ray.alpha_seed);
        aovs.ray_direction.w = brightness(cast_shadow(shadows, world, nearby));
    }
    return (struct first_vertex){with_w(scaled(product(direct.light, lobes.light.weight), lighting), unit),
                                 {ray, scaled(lobes.continuation.weight, goes_on * weight / unit)},
                                 receiver.normal,
                                 aovs};
}
