/* What every stage knows of a path: its random numbers, its rays, and which rays are traced after each bounce.
 * A path's vertices are numbered by `bounce`. Vertex 0 is on the texel or probe, and each later one is a hit. */
#pragma once

#include "kernels/random.h"
#include "kernels/ray.h"
#include "kernels/world.h"

/* Each vertex uses two pairs of Sobol dimensions. One more pair chooses the position in the texel. */
enum { DIMENSION_POSITION, DIMENSION_FIRST_VERTEX };

/* The random numbers of one vertex. */
struct vertex_samples {
    vec2 light, continuation;
    uint32_t bits;   /* not stratified */
    uint32_t number; /* of the path among those of its texel */
};

INLINE struct vertex_samples draw_vertex_samples(struct sequence sequence, uint32_t bounce)
{
    uint32_t dimension = DIMENSION_FIRST_VERTEX + 2 * bounce;
    return (struct vertex_samples){sobol_2d(sequence, dimension), sobol_2d(sequence, dimension + 1),
                                   random_bits(sequence, dimension), reverse_bits(sequence.reversed_sample)};
}

/* `ray` numbers the rays that leave a vertex, and the continuation ray is 0. It never returns ALPHA_SEED_OPAQUE_ONLY.
 */
INLINE uint32_t ray_alpha_seed(const struct world *world, struct vertex_samples samples, uint32_t ray)
{
    return world_has(world, FEATURE_PASSABLE) ? (samples.bits + ray * 0x632be5abu) >> 1 : 0;
}

/* For a continuation ray, `colour` is the path's throughput. For a shadow ray, it is the radiance that the path gains
 * if the ray is not occluded. Both are in the path's unit (see path_unit). A black ray is not traced. */
struct weighted_ray {
    struct ray ray;
    vec3 colour;
};

INLINE bool is_lit(vec3 colour)
{
    return largest(colour) > 0;
}

enum continuation_kind {
    CONTINUATION_NONE,        /* there is no light left for it to find */
    CONTINUATION_ANY_HIT,     /* it can find only the sky, so it is traced as a shadow ray and ends its path */
    CONTINUATION_CLOSEST_HIT, /* its hit or miss is shaded, which fills the queues of the next bounce */
};

/* Which queues hold the rays that leave the vertices of one bounce, and how they are traced. */
struct bounce_plan {
    bool shadow_rays; /* whether there is a queue of them; its light is added before that of the continuation rays */
    enum continuation_kind continuation;
};

/* Every bounce loop follows this: the CPU's, the OpenCL host's and the tail kernel's. The first vertex has no queue of
 * shadow rays, since it traces its own. After the last bounce, a ray can find only the sky or an emitter. */
INLINE struct bounce_plan plan_bounce(const struct world *world, uint32_t bounce)
{
    struct bounce_plan plan = {bounce > 0 && world_has(world, FEATURE_LIGHTS), CONTINUATION_CLOSEST_HIT};
    if (bounce < world->scene.settings.bounces || world_has(world, FEATURE_EMITTERS))
        return plan;
    if (!world_has(world, FEATURE_SKY))
        plan.continuation = CONTINUATION_NONE;
    else if (bounce > 0)
        plan.continuation = CONTINUATION_ANY_HIT;
    return plan;
}

INLINE bool continuation_can_find_light(const struct world *world, uint32_t bounce)
{
    return plan_bounce(world, bounce).continuation != CONTINUATION_NONE;
}

INLINE bool continuation_is_shadow_ray(const struct world *world, uint32_t bounce)
{
    return plan_bounce(world, bounce).continuation == CONTINUATION_ANY_HIT;
}
