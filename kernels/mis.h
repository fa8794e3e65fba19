/* Multiple importance sampling (MIS). An emissive triangle or a sky image can be found in two ways: by a shadow ray
 * from light sampling, and by the path's continuation ray. The power heuristic weights each, and the two weights add
 * up to one. Rays cannot hit lamps or suns, so those need no weight. */
#pragma once

#include "kernels/light_sampling.h"

/* Veach's power heuristic with an exponent of 2: the MIS weight of a sample that was drawn with `pdf`. */
INLINE float power_heuristic(float pdf, float other_pdf)
{
    return 1 / (1 + square(other_pdf / pdf));
}

/* The pdf of a continuation ray, per steradian: cosine-weighted on a surface, and uniform at a probe. Both MIS weights
 * leave out the guide and the diffusers, so they still add up to one. */
INLINE float continuation_pdf(const struct world *world, struct receiver receiver, vec3 direction)
{
    return is_probe(world, receiver) ? 0.25f / PI : greater(dot3(receiver.normal, direction), 1e-6f) * (1 / PI);
}

/* A factor on continuation_pdf in an emitter's MIS weights. After a bounce, the continuation ray finds a large emitter
 * better than its pdf says, since the guide steers it and ends some shadow rays by Russian roulette. */
INLINE float continuation_mis_factor(bool bounced)
{
    return bounced ? 2 : 1;
}

/* Shadow rays pass a surface that casts no shadow, and continuation rays do not, so with such a surface the light
 * would depend on the MIS weights. The sky image is then split instead: shadow rays take what is brighter than its
 * floor, such as a sun, and continuation rays take the rest. `pdf` is from sky_pdf. */
INLINE float sky_share_of_shadow_rays(const struct world *world, float pdf)
{
    float above = 2 * world->lighting.summary.sky_lux * pdf;
    return pdf > 0 ? above / (above + world->lighting.summary.sky_floor) : 0;
}

/* The light-sampling side of MIS. The sample's irradiance is multiplied by the receiver's cosine and by the MIS weight,
 * and divided by the light's pmf. `bounced` is false at a path's first vertex. */
INLINE struct light_sample sample_direct_light(const struct world *world, struct receiver receiver, bool bounced,
                                               struct sampled_light sampled, vec2 random)
{
    struct light_sample sample = sample_light(world, sampled, receiver.position, random);
    float weight = greater(facing(world, receiver, sample.direction), 0.0f) / sampled.pmf;
    float factor = continuation_mis_factor(bounced && is_emitter(world, sampled));
    if (world_has(world, FEATURE_SPLIT_SKY) && is_sky(world, sampled))
        weight *= sky_share_of_shadow_rays(world, sample.pdf);
    else if (world_has(world, FEATURE_EMITTERS | FEATURE_SKY_IMAGE) && sample.pdf > 0)
        weight *=
            power_heuristic(sampled.pmf * sample.pdf, factor * continuation_pdf(world, receiver, sample.direction));
    sample.irradiance = scaled(sample.irradiance, weight);
    return sample;
}

/* The MIS-weighted radiance of a continuation ray that leaves `receiver` and reaches the sky. `pixel` is from
 * sky_pixel_of. */
INLINE vec3 sky_radiance_with_mis(const struct world *world, struct receiver receiver, vec3 direction, uint32_t pixel)
{
    if (!world_has(world, FEATURE_SKY_IMAGE))
        return world->scene.sky.radiance;
    vec3 radiance = sky_pixel_radiance(&world->scene, pixel);
    if (world_has(world, FEATURE_SPLIT_SKY))
        return scaled(radiance, 1 - sky_share_of_shadow_rays(world, sky_pdf(world, radiance)));
    struct light_importances importances = light_importances_at(world, receiver);
    float light_pdf = top_level_pmf(importances, importances.sky) * sky_pdf(world, radiance);
    return scaled(radiance, power_heuristic(continuation_pdf(world, receiver, direction), light_pdf));
}

/* The MIS-weighted emission of the triangle that a continuation ray from `receiver` has hit. */
INLINE vec3 emission_with_mis(const struct world *world, struct receiver receiver, bool bounced, vec3 direction,
                              struct hit hit, struct surface_interaction interaction)
{
    if (!world_has(world, FEATURE_EMITTERS) || !(largest(interaction.material->emission) > 0))
        return splat(0);
    uint32_t node = emitter_node_of(world, hit.triangle);
    struct corners corners = corners_of(&world->scene, hit.triangle);
    if (node == NONE || !emits_towards(interaction.material, -dot3(face_vector(corners), direction)))
        return splat(0);
    struct light_importances importances = light_importances_at(world, receiver);
    const GLOBAL struct guide_cut *cut = cut_of(world, bounced ? find_cell(world, receiver) : 0);
    float pmf = top_level_pmf(importances, importances.tree) * light_tree_pmf(world, receiver, cut, node)
                * emitting_triangle_pmf(world, hit.triangle);
    float light_pdf = pmf > 0 ? pmf / emitter_solid_angle(world, corners, receiver.position, direction, hit) : 0;
    float own_pdf = continuation_mis_factor(bounced) * continuation_pdf(world, receiver, direction);
    return scaled(interaction_emission(&world->scene, interaction), power_heuristic(own_pdf, light_pdf));
}
