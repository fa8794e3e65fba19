/* Picks one of many lamps and emitters by its likely light at a point, in time logarithmic in their number. */
#pragma once

#include "kernels/ray.h"
#include "kernels/shapes.h"
#include "kernels/shares.h"
#include "kernels/world.h"

/* The cosine of what is left of an angle when another is taken from it, at most 1. */
INLINE float cosine_less(float cosine, float taken_cosine, float taken_sine)
{
    cosine = lesser(cosine, taken_cosine); /* which gives 1, and takes no branch */
    return cosine * taken_cosine + sine_from_cosine(cosine) * taken_sine;
}

/* About the lux that a node's lights bring, shadows aside. Zero only if none of them can reach the receiver. */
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
        leaving = cosine_less(-dot3(node.axis, towards), node.cos_spread, sine_from_cosine(node.cos_spread));
        leaving = cosine_less(leaving, cosine, sine);
    }
    if (leaving < node.cos_fall - 1e-6f)
        return 0;
    float arriving = cosine_less(facing(world, receiver, towards), cosine, sine);
    return lux * lesser(leaving, height / (distance - node.radius)) * greater(arriving, 0.0f);
}

/* The chance of going from a node to its first child; negative if neither can reach the receiver. */
INLINE float first_child_share(const struct world *world, uint32_t index, struct receiver receiver)
{
    const GLOBAL struct light_node *node = world->lighting.nodes + index;
    vec3 towards = minus(node->centre, receiver.position);
    if (dot3(towards, towards) > node->alike_beyond)
        return node->first_share;
    uint32_t first = node->link;
    float a = node_importance(world, first, receiver), b = node_importance(world, first + 1, receiver);
    return a > 0 && b > 0 ? clamped(a / (a + b), LEAST_SHARE, 1 - LEAST_SHARE) : a > 0 ? 1.0f : b > 0 ? 0.0f : -1.0f;
}

struct pick {
    uint32_t link; /* as in a leaf, or PICK_SKY, or a sun's index among the lights */
    float chance;  /* 0: nothing was picked */
};

/* Takes `*node` to one of its children, and returns the chance of that: 0 if neither can reach the receiver. */
INLINE float descend(const struct world *world, struct receiver receiver, uint32_t *node, float *fraction)
{
    float share = first_child_share(world, *node, receiver);
    if (share < 0)
        return 0;
    float second = *fraction >= share, taken = fabsf(second - share);
    *fraction = reuse(*fraction, second * share, taken);
    *node = world->lighting.nodes[*node].link + (uint32_t)second;
    return taken;
}

INLINE bool is_fork(const struct world *world, uint32_t node)
{
    return world->lighting.nodes[node].link <= LINK_INDEX;
}

/* From a node of the cut, or with none from the root. */
INLINE struct pick pick_in_tree(const struct world *world, struct receiver receiver, const GLOBAL struct guide_cut *cut,
                                float *fraction)
{
    uint32_t node = LIGHT_ROOT;
    float chance = 1;
    if (cut) {
        uint32_t place = pick_share(cut->ends, CUT_SIZE, fraction);
        node = cut->nodes[place], chance = share_width(cut->ends, place);
    }
    while (is_fork(world, node)) {
        float taken = descend(world, receiver, &node, fraction);
        if (taken == 0)
            return (struct pick){0, 0};
        chance *= taken;
    }
    return (struct pick){world->lighting.nodes[node].link, chance};
}

/* The chance that a pick starts at a node. */
INLINE float entry_share(const GLOBAL struct guide_cut *cut, uint32_t node)
{
    if (!cut)
        return node == LIGHT_ROOT;
    uint32_t after = 0;
    for (uint32_t place = 0; place < CUT_SIZE; place++)
        after += cut->nodes[place] == node ? place + 1 : 0;
    return after ? share_width(cut->ends, after - 1) : 0;
}

/* The chance that pick_in_tree ends at a leaf. */
INLINE float chance_in_tree(const struct world *world, struct receiver receiver, const GLOBAL struct guide_cut *cut,
                            uint32_t node)
{
    for (float chance = 1; chance > 0; node = world->lighting.nodes[node].parent) {
        float entry = entry_share(cut, node);
        if (entry > 0)
            return chance * entry;
        float share = first_child_share(world, world->lighting.nodes[node].parent, receiver);
        chance *= share < 0 ? 0 : node & 1 ? 1 - share : share;
    }
    return 0;
}
