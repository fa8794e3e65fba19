/* The expansion stage: from a texel or probe and a sample's number to the start of a path. */
#pragma once

#include "kernels/gather.h"
#include "kernels/item.h"
#include "kernels/shadowmask.h"

/* One of the sites whose bits are set, evenly by `fraction`. */
INLINE uint32_t pick_site(uint32_t sites, float fraction)
{
    for (uint32_t skipped = (uint32_t)(fraction * count_bits(sites)); skipped; skipped--)
        sites &= sites - 1;
    return count_bits((sites - 1) & ~sites);
}

/* `place` is in the unit square. */
INLINE struct start texel_start(const struct traversal *traversal, const struct world *world, struct batch_item item,
                                const GLOBAL struct fragment *fragments, vec2 place)
{
    const struct scene *scene = &world->scene;
    if (item.footing.sites)
        place = site_place(pick_site(item.footing.sites, place.x));
    struct spot spot = texel_spot(fragments + item.first, item.fragment_count, place);
    struct triangle triangle = scene->triangles[spot.triangle];
    struct plate plate = plate_at(traversal, world, spot.triangle);
    vec3 position = over_plate(plate, spot.weights);
    if (item.footing.lift)
        position =
            plus_scaled(position, curvature_lift(scene, triangle, triangle_corners(scene, triangle), spot.weights),
                        item.footing.lift * (1.0f / FULL_LIFT));
    uint32_t passed_group = world_has(world, FEATURE_GROUPS) ? scene->surfaces[triangle.surface].passed_group : 0;
    bool card = world_has(world, FEATURE_CARDS) && triangle_is_card(scene, triangle);
    return (struct start){.receiver = {position, smooth_normal(scene, triangle, spot.weights, plate.normal)},
                          .passed_group = passed_group,
                          .spot = spot,
                          .across = card ? minus(under_plate(plate, spot.weights), position) : splat(0)};
}

/* `place` is the path's draw for DIMENSION_PLACE. */
INLINE struct start path_start(const struct traversal *traversal, const struct world *world, struct batch_item item,
                               const GLOBAL struct fragment *fragments, vec2 place, struct dice dice)
{
    bool probe = world_has(world, FEATURE_PROBES) && item.fragment_count == 0;
    struct start start =
        probe ? (struct start){.receiver = {world->scene.probes[item.first], splat(0)}, .spot = {.triangle = NONE}}
              : texel_start(traversal, world, item, fragments, place);
    start.dice = dice;
    return start;
}

/* In full light or full shadow only one path in several samples direct light, and counts for them all. Those are an
 * aligned run of each quarter of the pass, so they are stratified, and the pass's variance stays honest. */
INLINE float direct_weight(struct footing footing, uint32_t sample_in_pass, uint32_t pass)
{
    uint32_t quarter = pass / QUARTERS, halvings = footing.flags >> FOOTING_THINNING_BIT;
    return !halvings || (sample_in_pass & (quarter - 1)) < quarter >> halvings ? 1u << halvings : 0;
}

/* Whether a path with that weight has nothing at all to do. */
INLINE bool path_is_idle(const struct world *world, float lighting)
{
    return lighting == 0 && is_direct_only(&world->scene.settings);
}

struct expansion {
    vec4 direct; /* lux; w: the unit that the path counts radiance in, which is about what it is expected to bring */
    struct branch path;
    vec3 normal;
    struct extras extras;
};

/* A texel that transmits diffusely gathers light on both its sides, and holds what the base colour turns into the
 * radiance of its front. Any other start has one lobe. */
INLINE struct lobe_picks start_lobes(const struct traversal *traversal, const struct world *world, struct start start,
                                     struct dice *dice)
{
    struct lobe front = {start.receiver, splat(1), false};
    if (start.spot.triangle == NONE || !transmits_diffusely(world, start.spot.triangle))
        return (struct lobe_picks){front, front};
    struct coat coat = coat_of_hit(world, start.spot.triangle, start.spot.weights);
    struct btdf_value btdf = btdf_at(&world->scene, coat);
    vec3 behind = starts_on_card(world, start)
                      ? start.receiver.position
                      : under_plate(plate_at(traversal, world, start.spot.triangle), start.spot.weights);
    struct lobe back = {{behind, scaled(start.receiver.normal, -1)},
                        scaled(btdf_colour_ratio(&world->scene, coat, btdf), btdf.factor),
                        true};
    front.weight = splat(1 - btdf.factor);
    return pick_lobes(world, front, back, &dice->light.y, &dice->onward.y);
}

INLINE struct start start_in_lobe(struct start start, struct lobe lobe, struct dice dice)
{
    start.receiver = lobe.receiver, start.dice = dice;
    return start;
}

/* In the directional layer, light from behind counts as coming from its mirror image in front. */
INLINE vec3 layer_direction(struct lobe lobe, vec3 direction)
{
    return lobe.behind ? mirrored(direction, lobe.receiver.normal) : direction;
}

/* `lighting` is the path's direct_weight. */
INLINE struct expansion expand(struct shadows *shadows, const struct world *world, struct start start, float lighting)
{
    bool probe = is_probe(world, start.receiver);
    struct dice dice = start.dice;
    struct lobe_picks lobes = start_lobes(shadows->traversal, world, start, &dice);
    struct direct direct = {splat(0), splat(0)};
    if (lighting > 0)
        direct = direct_light(shadows, world, start_in_lobe(start, lobes.light, dice), lobes.light.behind);

    uint32_t layers = world_has(world, FEATURE_LAYERS) && !probe ? world->scene.settings.layers : 0;
    bool goes_on = onward_can_find_light(world, 0);
    struct receiver receiver = lobes.onward.receiver;
    struct ray ray = {receiver.position, FAR, receiver.normal, 0, start.passed_group};
    const GLOBAL struct guide_cell *cell = find_cell(world, receiver);
    float unit = path_unit(world, cell), weight = 1;
    if (goes_on || layers) {
        struct onward_sample sample = sample_onward(world, receiver, cell, dice.onward, 0);
        weight = sample.weight * (is_direct_only(&world->scene.settings) ? lighting : 1);
        ray = ray_from(world, start_in_lobe(start, lobes.onward, dice), sample.direction, FAR, ray_key(world, dice, 0));
    }
    struct extras extras = {with_w(layer_direction(lobes.light, direct.direction), 0),
                            with_w(layer_direction(lobes.onward, ray.direction), 0),
                            {0, 0, 0, 0}};
    if (layers & LAYER_SHADOWMASK)
        extras.mask = mixed_light_visibility(shadows, world, start);
    if (layers & LAYER_OCCLUSION) {
        struct light_sample nearby = {cosine_direction(start.receiver.normal, start.dice.onward),
                                      world->scene.settings.occlusion_distance, splat(0), 0};
        extras.ray_direction.w = brightness(shadow_towards(shadows, world, start, nearby, ray.key));
    }
    return (struct expansion){with_w(scaled(product(direct.light, lobes.light.weight), lighting), unit),
                              {ray, scaled(lobes.onward.weight, goes_on * weight / unit)},
                              receiver.normal,
                              extras};
}
