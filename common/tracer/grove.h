/* Bundles of triangles, and Embree's trees over them. */
#pragma once

#include "common/tracer/bundle.h"

enum { MOST_TREES = 8, TREE_RATIO = 16 };

/* Embree's test of a box rounds by a share of the ray's origin, so the boxes must be padded for that. Padding for the
 * farthest would blur the detail that stands on a vast ground, so each tree serves origins TREE_RATIO times as far as
 * the one before. Most scenes have one. */
struct grove {
    struct bundle *bundles; /* owned */
    size_t bundle_count;
    RTCScene trees[MOST_TREES];
    float limits[MOST_TREES]; /* the largest coordinate of an origin that each serves */
    uint32_t tree_count;
};

/* What Embree calls with a bundle that a ray has reached. */
struct grove_tests {
    RTCIntersectFunctionN closest;
    RTCOccludedFunctionN any;
};

/* The first are for any processor, the second for one with AVX2 and FMA. Their distances differ in the last bits. */
extern const struct grove_tests PLAIN_TESTS, WIDE_TESTS;
struct grove_tests grove_best_tests(void);

/* No origin will have a coordinate over `farthest`. embree_check reports a failure. */
struct grove grove_build(RTCDevice device, struct draft_recipe recipe, float farthest, struct grove_tests tests);

/* Takes a zeroed one too. */
void grove_free(struct grove *grove);

static inline RTCScene grove_tree_for(const struct grove *grove, vec3 origin)
{
    uint32_t tree = 0;
    while (tree + 1 < grove->tree_count && largest(abs3(origin)) > grove->limits[tree])
        tree++;
    return grove->trees[tree];
}
