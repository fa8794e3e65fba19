/* Emissive triangles as lights. */
#pragma once

#include "kernels/lamp.h"
#include "kernels/surface.h"

/* Near ones are sampled by solid angle, so that a corner of a glowing room makes no fireflies; the rest by area. */
INLINE bool emitter_is_near(struct corners corners, vec3 from)
{
    vec3 centre = scaled(plus(corners.a, plus(corners.b, corners.c)), 1.0f / 3), away = minus(from, centre);
    vec3 a = minus(corners.a, centre), b = minus(corners.b, centre), c = minus(corners.c, centre);
    return dot3(away, away) < 2 * (dot3(a, a) + dot3(b, b) + dot3(c, c));
}

INLINE struct spherical_triangle emitter_seen(struct corners corners, vec3 from)
{
    return seen_as_spherical(minus(corners.a, from), minus(corners.b, from), minus(corners.c, from));
}

INLINE float far_emitter_solid_angle(struct corners corners, vec3 direction, float distance)
{
    return 0.5f * fabsf(dot3(face_vector(corners), direction)) / square(distance);
}

/* One over the density with which sample_emitter gives this direction. */
INLINE float emitter_solid_angle(struct corners corners, vec3 from, vec3 direction, float distance)
{
    return emitter_is_near(corners, from) ? emitter_seen(corners, from).solid_angle
                                          : far_emitter_solid_angle(corners, direction, distance);
}

INLINE bool emits_towards(const GLOBAL struct material *material, float height_over_front)
{
    return height_over_front > 0 || (material->flags & MATERIAL_DOUBLE_SIDED);
}

INLINE vec2 weights_along(struct corners corners, vec3 from, vec3 direction)
{
    vec3 ab = minus(corners.b, corners.a), ac = minus(corners.c, corners.a);
    vec3 turn = cross3(minus(from, corners.a), direction);
    float inverse = 1 / dot3(cross3(ab, ac), direction), u = clamped(-dot3(turn, ac) * inverse, 0.0f, 1.0f);
    return (vec2){u, clamped(dot3(turn, ab) * inverse, 0.0f, 1 - u)};
}

INLINE struct light_sample sample_emitter(const struct world *world, uint32_t index, vec3 from, vec2 random)
{
    struct triangle triangle = world->scene.triangles[index];
    struct corners corners = triangle_corners(&world->scene, triangle);
    struct coat coat = coat_at(&world->scene, triangle, in_triangle(random));
    vec3 face = normalised(face_vector(corners));
    float height = dot3(minus(from, corners.a), face), solid_angle = 0;
    if (!emits_towards(coat.material, height))
        return no_light();
    bool near = emitter_is_near(corners, from);
    if (near) {
        struct spherical_triangle seen = emitter_seen(corners, from);
        coat.weights = weights_along(corners, from, in_spherical_triangle(seen, random));
        solid_angle = seen.solid_angle;
    }

    struct foothold target = find_foothold(corners, coat.weights, scaled(face, copysignf(1.0f, height)));
    vec3 direction = normalised(minus(target.position, from));
    float distance = length3(minus(target.position, from)), cosine = fabsf(dot3(direction, face));
    solid_angle = near ? solid_angle : far_emitter_solid_angle(corners, direction, distance);
    if (!(solid_angle > 0 && distance > 0))
        return no_light();
    vec3 radiance = scaled(coat_emission(&world->scene, coat), coat_presence(&world->scene, coat));
    return (struct light_sample){direction, reach_short_of(splat(0), distance, cosine), scaled(radiance, solid_angle),
                                 world->lighting.emitter_nodes[index] != NONE ? 1 / solid_angle : 0};
}
