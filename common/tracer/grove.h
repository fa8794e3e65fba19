/* Bundles of triangles, and Embree's trees over them. */
#pragma once

#include "common/tracer/bundle.h"

/* Embree's test of a box rounds by a share of the ray's origin, so the boxes must be padded for the farthest. That
 * would blur the detail that stands on a vast ground, and so rays from afar have a second tree. A zeroed one is empty.
 */
struct grove {
    struct bundle *bundles; /* owned */
    size_t bundle_count;
    RTCScene near, far; /* they may be the same */
    float nearness;     /* the largest coordinate of an origin that the first serves */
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
void grove_free(struct grove *grove);

static inline RTCScene grove_tree_for(const struct grove *grove, vec3 origin)
{
    return largest(abs3(origin)) <= grove->nearness ? grove->near : grove->far;
}
