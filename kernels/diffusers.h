/* Aims some continuation rays at diffusers: lampshades and the like, which a lamp lights from behind. They are small
 * and bright, so cosine-weighted rays would seldom find them, and no shadow ray can pass through them. */
#pragma once

#include "kernels/light_sampling.h"

/* The cone that a diffuser's bounding sphere fills. */
struct diffuser_cone {
    vec3 axis;
    float sine_squared, depth; /* `depth` is 1 - cos(half angle) */
    float lux;                 /* its unshadowed light, roughly; 0 from inside the sphere */
};

INLINE struct diffuser_cone diffuser_cone(const struct world *world, uint32_t index, struct receiver receiver)
{
    struct diffuser diffuser = world->lighting.diffusers[index];
    vec3 to_centre = minus(diffuser.centre, receiver.position), axis = normalised(to_centre);
    float inverse = 1 / dot3(to_centre, to_centre), sine_squared = square(diffuser.radius) * inverse;
    if (!(sine_squared < 1 && sine_squared > 1e-10f))
        return (struct diffuser_cone){axis, 0, 0, 0};
    float cosine = clamped(facing(world, receiver, axis) + sqrtf(sine_squared), 0.0f, 1.0f);
    return (struct diffuser_cone){axis, sine_squared, sine_squared / (1 + sqrtf(1 - sine_squared)),
                                  diffuser.candela * inverse * cosine};
}

struct diffuser_mixture {
    float lux;         /* the sum over all diffusers */
    float probability; /* that the ray is aimed at one */
};

/* The probability is the diffusers' light relative to that of the bare lamps. It is halved after a bounce, since each
 * such choice raises the weight of all the light that the path finds otherwise. */
INLINE struct diffuser_mixture diffuser_mixture_at(const struct world *world, struct receiver receiver, uint32_t bounce)
{
    float lux = 0;
    for (uint32_t i = 0; i < world->lighting.diffuser_count; i++)
        lux += diffuser_cone(world, i, receiver).lux;
    float share = lux > 0 ? lux / greater(node_importance(world, LIGHT_ROOT, receiver), lux) : 0;
    return (struct diffuser_mixture){lux, (bounce ? 0.25f : 0.5f) * share};
}

/* Samples a diffuser by its light, and a uniform direction in its cone. `mixture.lux` must not be zero. */
INLINE vec3 sample_diffusers(const struct world *world, struct receiver receiver, struct diffuser_mixture mixture,
                             vec2 random)
{
    struct diffuser_cone picked = {receiver.normal, 0, 0, 0};
    for (uint32_t i = 0; i < world->lighting.diffuser_count; i++) {
        struct diffuser_cone cone = diffuser_cone(world, i, receiver);
        picked = cone.lux > 0 ? cone : picked;
        if (sample_event(cone.lux / mixture.lux, &random.x))
            break;
    }
    return sample_uniform_cone(picked.axis, picked.depth, random);
}

/* The pdf of sample_diffusers, per steradian. Cones are tested by the sine, which stays precise when they are narrow.
 */
INLINE float diffusers_pdf(const struct world *world, struct receiver receiver, struct diffuser_mixture mixture,
                           vec3 direction)
{
    float pdf = 0;
    for (uint32_t i = 0; i < world->lighting.diffuser_count; i++) {
        struct diffuser_cone cone = diffuser_cone(world, i, receiver);
        vec3 off_axis = cross3(direction, cone.axis);
        if (cone.lux > 0 && dot3(direction, cone.axis) > 0 && dot3(off_axis, off_axis) <= cone.sine_squared)
            pdf += cone.lux / mixture.lux / (2 * PI * cone.depth);
    }
    return pdf;
}

INLINE bool is_within_diffuser(const struct world *world, vec3 position)
{
    bool within = false;
    for (uint32_t i = 0; world_has(world, FEATURE_DIFFUSERS) && i < world->lighting.diffuser_count; i++)
        within |= length3(minus(position, world->lighting.diffusers[i].centre)) <= world->lighting.diffusers[i].radius;
    return within;
}
