/* Picks one of many lamps and emitters by its likely light at a point, in time logarithmic in their number. */
#pragma once

#include "kernels/shapes.h"
#include "kernels/world.h"

/* The cosine of what is left of an angle when another is taken from it, at most 1. */
INLINE float cosine_less(float cosine, float taken_cosine, float taken_sine)
{
    return cosine >= taken_cosine ? 1 : cosine * taken_cosine + sine_from_cosine(cosine) * taken_sine;
}

/* About the lux that a node's lights bring, shadows aside. Zero only if none of them can reach the receiver. */
INLINE float node_importance(const struct world *world, uint32_t index, struct receiver receiver)
{
    struct light_node node = world->lighting.nodes[index];
    vec3 towards = minus(node.centre, receiver.position);
    float squared = dot3(towards, towards), distance = sqrtf(squared);
    if (distance - node.radius > node.range || squared + node.radius == 0)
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
    float arriving = cosine_less(facing(world, receiver, towards), cosine, sine);
    return leaving < node.cos_fall ? 0 : lux * leaving * greater(arriving, 0.0f);
}

/* The chance of going to the first of two siblings; negative if neither can reach the receiver. */
INLINE float first_child_share(const struct world *world, uint32_t first, struct receiver receiver)
{
    float a = node_importance(world, first, receiver), b = node_importance(world, first + 1, receiver);
    return b > 0 ? a / (a + b) : a > 0 ? 1.0f : -1.0f;
}

struct pick {
    uint32_t link; /* as in a leaf, or PICK_SKY, or a sun's index among the lights */
    float chance;  /* 0: nothing was picked */
};

INLINE struct pick pick_in_tree(const struct world *world, struct receiver receiver, float *fraction)
{
    struct pick pick = {world->lighting.nodes[LIGHT_ROOT].link, 1};
    while (pick.link <= LINK_INDEX) {
        float share = first_child_share(world, pick.link, receiver);
        if (share < 0)
            return (struct pick){0, 0};
        bool first = *fraction < share;
        *fraction = reuse(*fraction, first ? 0 : share, first ? share : 1 - share);
        pick = (struct pick){world->lighting.nodes[pick.link + !first].link, pick.chance * (first ? share : 1 - share)};
    }
    return pick;
}

/* The chance that pick_in_tree ends at a leaf. */
INLINE float chance_in_tree(const struct world *world, struct receiver receiver, uint32_t node)
{
    float chance = 1;
    for (; node != LIGHT_ROOT && chance > 0; node = world->lighting.parents[node]) {
        float share = first_child_share(world, node & ~1u, receiver);
        chance *= share < 0 ? 0 : node & 1 ? 1 - share : share;
    }
    return chance;
}
