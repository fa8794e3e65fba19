/* The shadowmask layer. It holds visibility alone: an engine applies a lamp's cone, range and cosine by itself, and
 * would apply them twice wherever they darkened the mask. */
#pragma once

#include "kernels/direct.h"

/* Both are sines of an angle to the face's plane. A ray that was under the plane is raised to the first. On a smooth
 * mesh, a light that is as far under the plane as the second may still be over the shading normal's horizon, at this
 * texel or at one that is filtered with it. */
#define GRAZING_SINE 0.01f
#define TERMINATOR_SINE 0.35f

/* Lights that share a channel have ranges that do not overlap. Each point takes the one whose range it is in or else
 * nearest to, so that the mask does not fade at the end of a range. NULL if no light has the channel. */
INLINE const GLOBAL struct light *light_of_channel(const struct world *world, uint32_t channel, vec3 position)
{
    const GLOBAL struct light *nearest = 0;
    float least_gap = FAR;
    for (uint32_t i = 0; i < world->lighting.mixed_light_count; i++) {
        const GLOBAL struct light *light = world->scene.lights + world->lighting.mixed_lights[i];
        if (light->mask_channel != channel)
            continue;
        float gap = length3(minus(light->position, position)) - light->range;
        if (gap < least_gap)
            nearest = light, least_gap = gap;
    }
    return nearest;
}

/* A ray to a point on a light, whether or not the light shines this way. Only its direction and t_max are valid. */
INLINE struct light_sample sample_light_shape(const struct scene *scene, const GLOBAL struct light *light, vec3 from,
                                              vec2 random)
{
    if (light->type == LIGHT_SUN)
        return sample_sun(sun_cone_of(light), random);
    if (!light_is_panel(light))
        return sample_sphere_light(scene, light, from, random);
    vec3 target = sample_panel_area(light, panel_from(light, from), random), direction = normalised(target);
    float cosine = fabsf(dot3(direction, light->direction));
    return (struct light_sample){direction, t_max_short_of(light->position, length3(target), cosine), splat(0), 0};
}

INLINE bool is_smooth_shaded(const struct scene *scene, struct triangle triangle)
{
    vec3 first = scene->normals[triangle.corners[0]];
    return largest(max3(abs3(minus(scene->normals[triangle.corners[1]], first)),
                        abs3(minus(scene->normals[triangle.corners[2]], first))))
           > 1e-3f;
}

/* The texel's own triangle would block the part of a light that is under its plane, so that part is raised to just
 * over it. A light whose centre is under it stays hidden. */
INLINE struct light_sample raised_over_horizon(const struct scene *scene, struct path_origin start, vec3 face,
                                               const GLOBAL struct light *light, struct light_sample sample)
{
    vec3 centre = light->type == LIGHT_SUN ? scaled(light->direction, -1)
                                           : normalised(minus(light->position, start.receiver.position));
    float lowest = is_smooth_shaded(scene, scene->triangles[start.location.triangle]) ? -TERMINATOR_SINE : 0;
    float sine = dot3(sample.direction, face);
    if (sine > 0 || dot3(centre, face) <= lowest)
        return sample;
    vec3 raised = plus_scaled(sample.direction, face, GRAZING_SINE - sine);
    sample.direction = normalised(raised);
    sample.t_max *= lesser(length3(raised), 1.0f);
    return sample;
}

/* Returns, for each channel, the visibility of the mixed light that has it. It is 0 on a surface that the light does
 * not shine on, so that an engine needs no light linking. */
INLINE vec4 mixed_light_visibility(struct shadow_tracer *shadows, const struct world *world, struct path_origin start)
{
    vec4 mask = {0, 0, 0, 0};
    vec3 face = spawn_triangle_at(shadows->traversal, world, start.location.triangle).normal;
    for (uint32_t channel = 0; channel < SHADOWMASK_CHANNELS; channel++) {
        const GLOBAL struct light *light = light_of_channel(world, channel, start.receiver.position);
        if (!light)
            continue;
        struct light_links links = links_of_sampled(world, (struct sampled_light){.link = light - world->scene.lights});
        if (!shines_on(world, links, start.location.triangle))
            continue;
        struct light_sample sample =
            sample_light_shape(&world->scene, light, start.receiver.position, start.samples.light);
        if (!starts_on_card(world, start))
            sample = raised_over_horizon(&world->scene, start, face, light, sample);
        uint32_t alpha_seed = ray_alpha_seed(world, start.samples, 1);
        float seen = sample.t_max > 0
                         ? brightness(shadow_towards(shadows, world, start, sample, links.blockers, alpha_seed))
                         : 1;
        mask = plus4(mask, scaled4((vec4){channel == 0, channel == 1, channel == 2, channel == 3}, seen));
    }
    return mask;
}
