/* Samples suns, point lights, spots, rects and discs. They block nothing and no ray can hit them, so light sampling
 * accounts for all their light. */
#pragma once

#include "kernels/material.h"
#include "kernels/ray.h"
#include "kernels/warps.h"
#include "kernels/world.h"

INLINE struct light_sample no_light(void)
{
    return (struct light_sample){{0, 0, 1}, 0, {0, 0, 0}, 0};
}

/* The t_max of a shadow ray, shortened so that a surface that the light lies in does not occlude it. `cosine` is
 * between the ray and that surface's normal.
 *
 * With u = 2^-24, rounding the light's and the surface's coordinates moves them apart by up to 2 sqrt(3) u |target|.
 * The ray's direction, its length and the triangle test's height over the plane each add about 4 u distance. An error
 * in height is one over the cosine as long along the ray. The margin, 32 u (distance + |target|), is over twice the
 * sum. The cosine's floor keeps a grazing ray from losing more than 2^-13 of that length, at the risk of a little lost
 * light. */
INLINE float t_max_short_of(vec3 target, float distance, float cosine)
{
    return distance - 0x1p-19f * (distance + largest(abs3(target))) / greater(cosine, 1.0f / 64);
}

INLINE struct sun_cone sun_cone_of(const GLOBAL struct light *sun)
{
    float depth = 2 * square(on_circle(sun->radius * (0.25f / PI)).y);
    return (struct sun_cone){frame_about(scaled(sun->direction, -1)), depth, scaled(sun->intensity, 2 / (2 - depth))};
}

INLINE struct light_sample sample_sun(struct sun_cone sun, vec2 random)
{
    vec3 direction = sun.depth == 0 ? sun.frame.z : from_frame(sun.frame, sample_uniform_cone_z(sun.depth, random));
    return (struct light_sample){direction, FAR, sun.irradiance, 0};
}

/* Reads an IES profile. `within` is a unit direction in the frame (across, cross(across, direction), direction). */
INLINE float read_profile(const struct scene *scene, struct profile profile, vec3 within)
{
    float row = acosf(clamped(within.z, -1.0f, 1.0f)) * (1 / PI) * (profile.rows - 1);
    float column = wrap_coordinate(atan2f(within.y, within.x) * (0.5f / PI), WRAP_REPEAT) * profile.columns;
    uint32_t above = (uint32_t)lesser(row, profile.rows - 2.0f), left = (uint32_t)column;
    float down = row - above, across = column - left;
    const GLOBAL float *upper = scene->profile_values + profile.first_value + above * profile.columns;
    const GLOBAL float *lower = upper + profile.columns;
    uint32_t right = (left + 1) % profile.columns;
    left %= profile.columns;
    return (upper[left] * (1 - across) + upper[right] * across) * (1 - down)
           + (lower[left] * (1 - across) + lower[right] * across) * down;
}

/* Candela from a point or spot along `outgoing`. The cone is that of KHR_lights_punctual. */
INLINE vec3 beam_candela(const struct scene *scene, const GLOBAL struct light *light, vec3 outgoing)
{
    vec3 candela = light->intensity;
    vec3 within = {dot3(outgoing, light->across), dot3(outgoing, cross3(light->across, light->direction)),
                   dot3(outgoing, light->direction)};
    if (light->profile.rows)
        candela = scaled(candela, read_profile(scene, light->profile, within));
    if (light->type != LIGHT_SPOT)
        return candela;
    float ramp = (within.z - light->cos_outer) / greater(light->cos_inner - light->cos_outer, 0.001f);
    if (light->cookie.width && ramp > 0) {
        float spread = 0.5f * light->cos_outer / (sine_from_cosine(light->cos_outer) * within.z);
        vec2 uv = {0.5f + within.x * spread, 0.5f - within.y * spread};
        candela = product(candela, xyz(read_map(scene, light->cookie, uv, true)));
    }
    return scaled(candela, square(clamped(ramp, 0.0f, 1.0f)));
}

/* Samples a uniformly bright sphere by the cone that it fills. From inside, it is a point light at its centre with the
 * irradiance of its surface. */
INLINE struct light_sample sample_sphere_light(const struct scene *scene, const GLOBAL struct light *light, vec3 from,
                                               vec2 random)
{
    vec3 to_centre = minus(light->position, from), direction = normalised(to_centre);
    float squared = dot3(to_centre, to_centre), distance = sqrtf(squared), radius_squared = square(light->radius);
    if (squared == 0)
        return no_light();
    float falloff = 1 / greater(squared, radius_squared);
    float window = light->range > 0 ? greater(1 - square(squared / square(light->range)), 0.0f) : 1;
    if (light->size.x > 0)
        falloff = window * exp2f(0.5f * light->size.y * log2f(falloff));
    falloff *= window;
    if (radius_squared > 0 && squared > radius_squared) {
        float sine_squared = radius_squared / squared, widening = 2 / (1 + sqrtf(1 - sine_squared));
        direction = sample_uniform_cone(direction, 0.5f * sine_squared * widening, random);
        vec3 miss = cross3(to_centre, direction);
        distance = dot3(to_centre, direction) - sqrtf(greater(radius_squared - dot3(miss, miss), 0.0f));
        falloff *= widening;
    }
    vec3 candela = beam_candela(scene, light, scaled(direction, -1));
    return (struct light_sample){direction, t_max_short_of(light->position, distance, 0.25f), scaled(candela, falloff),
                                 0};
}

/* A rect or the square round a disc, relative to the receiver. */
struct area_light_frame {
    vec3 centre;
    vec3 half_across, half_up;
    float height; /* of the receiver over its plane */
};

INLINE vec2 panel_half_size(const GLOBAL struct light *light)
{
    return light->type == LIGHT_DISC ? (vec2){light->radius, light->radius}
                                     : (vec2){light->size.x / 2, light->size.y / 2};
}

INLINE struct area_light_frame panel_from(const GLOBAL struct light *light, vec3 from)
{
    vec2 half_size = panel_half_size(light);
    vec3 centre = minus(light->position, from);
    return (struct area_light_frame){centre, scaled(light->across, half_size.x),
                                     scaled(cross3(light->direction, light->across), half_size.y),
                                     -dot3(centre, light->direction)};
}

/* Returns a point on a rect or disc, uniform by area and relative to the receiver. */
INLINE vec3 sample_panel_area(const GLOBAL struct light *light, struct area_light_frame panel, vec2 random)
{
    vec2 place = light->type == LIGHT_DISC ? sample_uniform_disc(random) : (vec2){2 * random.x - 1, 2 * random.y - 1};
    return plus_scaled(plus_scaled(panel.centre, panel.half_across, place.x), panel.half_up, place.y);
}

/* The share of the radiance that leaves at this cosine to the axis. Under a spread it falls with the tangent, as it
 * does behind a grid of slats. */
INLINE float spread_falloff(const GLOBAL struct light *light, float cosine)
{
    if (light->cos_outer == 0)
        return 1;
    return greater(1 - sine_from_cosine(cosine) * light->cos_outer / (cosine * sine_from_cosine(light->cos_outer)),
                   0.0f);
}

/* `solid_angle` is one over the sample's pdf. */
INLINE struct light_sample panel_sample(const GLOBAL struct light *light, struct area_light_frame panel, vec3 direction,
                                        float solid_angle)
{
    float cosine = -dot3(direction, light->direction);
    if (!(cosine > 0))
        return no_light();
    float t_max = t_max_short_of(light->position, panel.height / cosine, cosine);
    return (struct light_sample){direction, t_max,
                                 scaled(light->intensity, solid_angle * spread_falloff(light, cosine)), 0};
}

/* Samples the cone of directions from which a rect or disc with a narrow spread can light the receiver. */
INLINE struct light_sample sample_panel_spread(const GLOBAL struct light *light, struct area_light_frame panel,
                                               vec2 random)
{
    vec3 direction = sample_uniform_cone(scaled(light->direction, -1), 1 - light->cos_outer, random);
    vec3 off_centre = plus_scaled(panel.centre, direction, panel.height / dot3(direction, light->direction));
    float x = dot3(off_centre, panel.half_across) / dot3(panel.half_across, panel.half_across);
    float y = dot3(off_centre, panel.half_up) / dot3(panel.half_up, panel.half_up);
    if (!((light->type == LIGHT_DISC ? x * x + y * y : greater(x * x, y * y)) <= 1))
        return no_light();
    return panel_sample(light, panel, direction, 2 * PI * (1 - light->cos_outer));
}

INLINE struct light_sample sample_near_panel(const GLOBAL struct light *light, struct area_light_frame panel,
                                             vec2 random)
{
    vec3 diagonal = plus(panel.half_across, panel.half_up), other = minus(panel.half_across, panel.half_up);
    vec3 low = minus(panel.centre, diagonal), high = plus(panel.centre, diagonal);
    struct spherical_triangle first = spherical_triangle_of(plus(panel.centre, other), low, high);
    struct spherical_triangle second = spherical_triangle_of(high, low, minus(panel.centre, other));
    float solid_angle = first.solid_angle + second.solid_angle;
    if (!(solid_angle > 0))
        return no_light();
    float share = first.solid_angle / solid_angle; /* The two fans about `low` join into one sweep. */
    bool in_first = random.x < share;
    random.x = in_first ? remap_sample(random.x, 0, share) : remap_sample(random.x, share, 1 - share);
    vec3 direction = sample_spherical_triangle(in_first ? first : second, random);
    if (light->type == LIGHT_DISC) {
        vec3 off_centre = plus_scaled(panel.centre, direction, panel.height / dot3(direction, light->direction));
        if (!(length3(off_centre) <= light->radius))
            return no_light();
    }
    return panel_sample(light, panel, direction, solid_angle);
}

/* A near rect or disc is sampled by solid angle, which bounds every sample however near it is. Further off, sampling by
 * area is as good, is cheaper, and wastes nothing on the corners round a disc. The cone of its spread is sampled
 * instead where that covers less of its plane than it does itself. */
INLINE struct light_sample sample_panel(const GLOBAL struct light *light, vec3 from, vec2 random)
{
    bool disc = light->type == LIGHT_DISC;
    vec2 half_size = panel_half_size(light);
    struct area_light_frame panel = panel_from(light, from);
    if (!(panel.height > 0))
        return no_light();
    float area = (disc ? PI : 4) * half_size.x * half_size.y, cos_squared = square(light->cos_outer);
    if (PI * square(panel.height) * (1 - cos_squared) < area * cos_squared)
        return sample_panel_spread(light, panel, random);
    if (dot3(panel.centre, panel.centre) < (disc ? 1.25f : 9) * (square(half_size.x) + square(half_size.y)))
        return sample_near_panel(light, panel, random);
    vec3 target = sample_panel_area(light, panel, random);
    float inverse = 1 / length3(target);
    return panel_sample(light, panel, scaled(target, inverse), area * inverse * inverse * panel.height * inverse);
}

INLINE bool light_is_panel(const GLOBAL struct light *light)
{
    return light->type == LIGHT_RECT || light->type == LIGHT_DISC;
}

INLINE struct light_sample sample_lamp(const struct scene *scene, const GLOBAL struct light *light, vec3 from,
                                       vec2 random)
{
    return light_is_panel(light) ? sample_panel(light, from, random) : sample_sphere_light(scene, light, from, random);
}

INLINE bool light_has_size(const GLOBAL struct light *light)
{
    return light->radius > 0 || light->type == LIGHT_RECT;
}
