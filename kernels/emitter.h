/* Samples emissive triangles as area lights. */
#pragma once

#include "kernels/emission_table.h"
#include "kernels/lamp.h"
#include "kernels/surface.h"

/* The corners, relative to a receiver. */
INLINE struct corners corners_relative_to(struct corners corners, vec3 from)
{
    return (struct corners){minus(corners.a, from), minus(corners.b, from), minus(corners.c, from)};
}

/* A triangle that spans a right angle or more is sampled uniformly by solid angle, so that a corner of a glowing room
 * makes no fireflies. Any other is sampled by the area of the flat triangle between its corners' unit directions. That
 * is far cheaper, and uniform in solid angle to within a factor of 5.2. */
INLINE bool emitter_is_wide(struct corners relative)
{
    return !(lesser(dot3(relative.a, relative.b), lesser(dot3(relative.a, relative.c), dot3(relative.b, relative.c)))
             > 0);
}

/* One over each corner's distance. */
INLINE vec3 inverse_distances_of(struct corners relative)
{
    return (vec3){1 / length3(relative.a), 1 / length3(relative.b), 1 / length3(relative.c)};
}

/* Converts barycentrics on that flat triangle to those of the point on the emitter that lies in the same direction. */
INLINE vec2 unproject_barycentrics(vec3 inverse_distances, vec2 barycentrics)
{
    vec3 parts =
        product(inverse_distances, (vec3){1 - barycentrics.x - barycentrics.y, barycentrics.x, barycentrics.y});
    float inverse = 1 / (parts.x + parts.y + parts.z);
    return (vec2){parts.y * inverse, parts.z * inverse};
}

/* One over the pdf for a narrow triangle: that of uniform area sampling, times the Jacobian of unproject_barycentrics.
 */
INLINE float narrow_solid_angle(struct corners corners, struct corners relative, vec2 barycentrics, vec3 direction,
                                float distance)
{
    float mean = (1 - barycentrics.x - barycentrics.y) * length3(relative.a) + barycentrics.x * length3(relative.b)
                 + barycentrics.y * length3(relative.c);
    vec3 stretch = scaled(inverse_distances_of(relative), mean);
    return 0.5f * fabsf(dot3(face_vector(corners), direction)) / square(distance) * (stretch.x * stretch.y * stretch.z);
}

/* One over the pdf for a triangle that has an emission table, which is sampled by area. */
INLINE float tabled_solid_angle(const struct world *world, struct emission_table table, struct corners corners,
                                vec2 barycentrics, vec3 direction, float distance)
{
    return 0.5f * fabsf(dot3(face_vector(corners), direction))
           / (square(distance) * emission_table_density(world, table, barycentrics));
}

/* One over the pdf, per steradian, with which sample_emitter gives the direction of this hit. */
INLINE float emitter_solid_angle(const struct world *world, struct corners corners, vec3 from, vec3 direction,
                                 struct hit hit)
{
    struct emission_table table = emission_table_of(world, hit.triangle);
    if (table.side)
        return tabled_solid_angle(world, table, corners, hit.barycentrics, direction, hit.distance);
    struct corners relative = corners_relative_to(corners, from);
    return emitter_is_wide(relative) ? spherical_triangle_of(relative.a, relative.b, relative.c).solid_angle
                                     : narrow_solid_angle(corners, relative, hit.barycentrics, direction, hit.distance);
}

INLINE bool emits_towards(const GLOBAL struct material *material, float height_over_front)
{
    return height_over_front > 0 || (material->flags & MATERIAL_DOUBLE_SIDED);
}

INLINE vec2 barycentrics_along(struct corners corners, vec3 from, vec3 direction)
{
    vec3 ab = minus(corners.b, corners.a), ac = minus(corners.c, corners.a);
    vec3 turn = cross3(minus(from, corners.a), direction);
    float inverse = 1 / dot3(cross3(ab, ac), direction), u = clamped(-dot3(turn, ac) * inverse, 0.0f, 1.0f);
    return (vec2){u, clamped(dot3(turn, ab) * inverse, 0.0f, 1 - u)};
}

/* The leaf of the light tree for a triangle or its instance, or NONE if light sampling and continuation rays do not
 * both find it. */
INLINE uint32_t emitter_node_of(const struct world *world, triangle_id triangle)
{
    return world->lighting
        .emitter_nodes[is_instanced(triangle) ? world->scene.triangle_count + instance_of(triangle) : triangle];
}

/* The probability of sampling the triangle, once its leaf has been sampled. */
INLINE float emitting_triangle_pmf(const struct world *world, triangle_id triangle)
{
    if (!is_instanced(triangle))
        return 1;
    uint32_t first = world->scene.prototypes[world->scene.instances[instance_of(triangle)].prototype].first_triangle;
    return cdf_pmf(world->lighting.emitter_cdfs + first, (uint32_t)triangle - first);
}

INLINE struct light_sample sample_emitter(const struct world *world, triangle_id triangle, vec3 from, vec2 random)
{
    struct corners corners = corners_of(&world->scene, triangle);
    struct emission_table table = emission_table_of(world, triangle);
    struct surface_interaction interaction =
        interaction_of(&world->scene, triangle,
                       table.side ? sample_emission_table(world, table, random) : sample_uniform_triangle(random));
    vec3 face = normalised(face_vector(corners));
    float height = dot3(minus(from, corners.a), face), solid_angle = 0;
    if (!emits_towards(interaction.material, height))
        return no_light();
    struct corners relative = corners_relative_to(corners, from);
    bool wide = !table.side && emitter_is_wide(relative);
    if (wide) {
        struct spherical_triangle seen = spherical_triangle_of(relative.a, relative.b, relative.c);
        interaction.barycentrics = barycentrics_along(corners, from, sample_spherical_triangle(seen, random));
        solid_angle = seen.solid_angle;
    } else if (!table.side) {
        interaction.barycentrics = unproject_barycentrics(inverse_distances_of(relative), interaction.barycentrics);
    }

    struct spawn_point target =
        spawn_point_on(corners, interaction.barycentrics, scaled(face, copysignf(1.0f, height)));
    vec3 direction = normalised(minus(target.position, from));
    float distance = length3(minus(target.position, from)), cosine = fabsf(dot3(direction, face));
    if (table.side)
        solid_angle = tabled_solid_angle(world, table, corners, interaction.barycentrics, direction, distance);
    else if (!wide)
        solid_angle = narrow_solid_angle(corners, relative, interaction.barycentrics, direction, distance);
    if (!(solid_angle > 0 && distance > 0))
        return no_light();
    vec3 radiance =
        scaled(interaction_emission(&world->scene, interaction), interaction_opacity(&world->scene, interaction));
    return (struct light_sample){direction, t_max_short_of(splat(0), distance, cosine), scaled(radiance, solid_angle),
                                 emitter_node_of(world, triangle) != NONE ? 1 / solid_angle : 0};
}
