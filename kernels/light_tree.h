/* The light tree (a light BVH). It samples one of many lamps and emitters by its importance at a point, in time
 * logarithmic in their number. */
#pragma once

#include "kernels/cdf.h"
#include "kernels/ray.h"
#include "kernels/warps.h"
#include "kernels/world.h"

/* cos(max(0, a - b)), from the cosine of a and the cosine and sine of b. */
INLINE float cos_sub_clamped(float cosine, float taken_cosine, float taken_sine)
{
    cosine = lesser(cosine, taken_cosine); /* This clamps the angle without a branch. */
    return cosine * taken_cosine + sine_from_cosine(cosine) * taken_sine;
}

/* Estimates the unshadowed lux from a node's lights. It is zero only if none of them can reach the receiver. */
INLINE float node_importance(const struct world *world, uint32_t index, struct receiver receiver)
{
    struct light_node node = world->lighting.nodes[index];
    vec3 towards = minus(node.centre, receiver.position);
    float squared = dot3(towards, towards), distance = sqrtf(squared);
    float height = node.flat ? FLATNESS * node.radius - dot3(node.axis, towards) : FAR;
    if (height <= 0 || distance - node.radius > node.range || squared + node.radius == 0)
        return 0;
    float lux = node.candela / (squared + 0.125f * square(node.radius));
    if (distance <= node.radius)
        return lux;

    towards = scaled(towards, 1 / distance);
    float sine = node.radius / distance, cosine = sine_from_cosine(sine);
    float leaving = 1;
    if (node.cos_spread > -1) {
        leaving = cos_sub_clamped(-dot3(node.axis, towards), node.cos_spread, sine_from_cosine(node.cos_spread));
        leaving = cos_sub_clamped(leaving, cosine, sine);
    }
    if (leaving < node.cos_fall - 1e-6f)
        return 0;
    float arriving = cos_sub_clamped(facing(world, receiver, towards), cosine, sine);
    return lux * lesser(leaving, height / (distance - node.radius)) * greater(arriving, 0.0f);
}

/* The probability of going from a node to its first child. It is negative if neither child can reach the receiver. */
INLINE float first_child_pmf(const struct world *world, uint32_t index, struct receiver receiver)
{
    const GLOBAL struct light_node *node = world->lighting.nodes + index;
    vec3 towards = minus(node->centre, receiver.position);
    if (dot3(towards, towards) > node->alike_beyond)
        return node->first_pmf;
    uint32_t first = node->link;
    float a = node_importance(world, first, receiver), b = node_importance(world, first + 1, receiver);
    return a > 0 && b > 0 ? clamped(a / (a + b), MIN_CHILD_PMF, 1 - MIN_CHILD_PMF)
           : a > 0        ? 1.0f
           : b > 0        ? 0.0f
                          : -1.0f;
}

struct sampled_light {
    uint32_t link;        /* as in a leaf, or LINK_SKY, or a sun's index among the lights */
    float pmf;            /* 0 if no light was sampled */
    triangle_id triangle; /* of an emitter, once choose_emitting_triangle has run */
};

/* Moves `*node` to one of its children, and returns the probability of that, or 0 if neither can reach the receiver. */
INLINE float descend_light_tree(const struct world *world, struct receiver receiver, uint32_t *node, float *fraction)
{
    float share = first_child_pmf(world, *node, receiver);
    if (share < 0)
        return 0;
    float second = *fraction >= share, taken = fabsf(second - share);
    *fraction = remap_sample(*fraction, second * share, taken);
    *node = world->lighting.nodes[*node].link + (uint32_t)second;
    return taken;
}

INLINE bool is_interior_light_node(const struct world *world, uint32_t node)
{
    return world->lighting.nodes[node].link <= LINK_INDEX;
}

/* Samples a leaf. It starts from a node of the cut, or from the root if there is no cut. */
INLINE struct sampled_light sample_light_tree(const struct world *world, struct receiver receiver,
                                              const GLOBAL struct guide_cut *cut, float *fraction)
{
    uint32_t node = LIGHT_ROOT;
    float pmf = 1;
    if (cut) {
        uint32_t place = cdf_sample(cut->cdf, CUT_SIZE, fraction);
        node = cut->nodes[place], pmf = cdf_pmf(cut->cdf, place);
    }
    while (is_interior_light_node(world, node)) {
        float taken = descend_light_tree(world, receiver, &node, fraction);
        if (taken == 0)
            return (struct sampled_light){0};
        pmf *= taken;
    }
    return (struct sampled_light){.link = world->lighting.nodes[node].link, .pmf = pmf};
}

/* The probability that sample_light_tree starts at a node. */
INLINE float cut_pmf(const GLOBAL struct guide_cut *cut, uint32_t node)
{
    if (!cut)
        return node == LIGHT_ROOT;
    uint32_t after = 0;
    for (uint32_t place = 0; place < CUT_SIZE; place++)
        after += cut->nodes[place] == node ? place + 1 : 0;
    return after ? cdf_pmf(cut->cdf, after - 1) : 0;
}

/* The probability that sample_light_tree ends at the leaf `node`. */
INLINE float light_tree_pmf(const struct world *world, struct receiver receiver, const GLOBAL struct guide_cut *cut,
                            uint32_t node)
{
    for (float pmf = 1; pmf > 0; node = world->lighting.nodes[node].parent) {
        float entry = cut_pmf(cut, node);
        if (entry > 0)
            return pmf * entry;
        float share = first_child_pmf(world, world->lighting.nodes[node].parent, receiver);
        pmf *= share < 0 ? 0 : node & 1 ? 1 - share : share;
    }
    return 0;
}
