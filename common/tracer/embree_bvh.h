/* The CPU's BVH: our own leaves of eight triangles, and Embree's BVH over them as user geometry. Instances are a second
 * user geometry, whose test traverses their prototype's BVH. */
#pragma once

#include "common/tracer/region.h"
#include "common/tracer/triangle8.h"
#include "kernels/coplanar.h"

enum { MOST_TREES = 8, TREE_RATIO = 16 };
enum { GEOMETRY_LEAVES, GEOMETRY_INSTANCES };

/* Embree's box test rounds by a share of the ray's origin, so the boxes must be padded for that. Padding for the
 * farthest origin would swamp small detail that stands on a vast ground. So there are several Embree scenes, each for
 * origins TREE_RATIO times as far out as the one before. Most bakes need only one. */
struct embree_bvh {
    struct triangle8 *leaf8s; /* owned */
    size_t leaf8_count;
    RTCScene trees[MOST_TREES];
    float limits[MOST_TREES]; /* the largest coordinate of an origin that each serves */
    uint32_t tree_count;
    struct embree_bvh *prototypes; /* owned; each has one tree, or none if it has no instance here */
    uint32_t prototype_count;
};

/* The functions that test a leaf's triangles in SIMD lanes. */
struct leaf_intersectors {
    RTCIntersectFunctionN closest;
    RTCOccludedFunctionN any;

    /* The same for a prototype's leaf, which they first move into world space. */
    RTCIntersectFunctionN closest_instanced;
    RTCOccludedFunctionN any_instanced;

    /* Adds to a region those triangles of some leaves that reach into its box. False if it would pass `limit`. */
    bool (*gather)(const struct triangle8 *leaf8s, const uint32_t *leaves, uint32_t count, uint32_t limit,
                   struct region *region);

    /* Returns a bit for each of a region's leaves that a ray may hit, or NONE if the ray is not within the region. */
    uint32_t (*find_region_leaves)(const struct region *region, const struct ray *ray);
};

/* The first are for any processor, the second for one with AVX2 and FMA. Their distances differ in the last bits. */
extern const struct leaf_intersectors PLAIN_INTERSECTORS, WIDE_INTERSECTORS;
struct leaf_intersectors best_leaf_intersectors(void);

/* No origin will have a coordinate over `farthest`. embree_check reports a failure. */
struct embree_bvh embree_bvh_build(RTCDevice device, struct binary_bvh_options options, float farthest,
                                   struct leaf_intersectors intersectors);

/* Returns a key for each lane of each leaf, for the caller to free. They depend on the materials, which the BVH does
 * not. */
union tie_key *embree_bvh_tie_keys(const struct embree_bvh *bvh, const struct scene *scene);

/* As tracer_gather. Embree finds the leaves and instances in the sphere round the box. */
bool embree_bvh_gather(const struct embree_bvh *bvh, struct leaf_intersectors intersectors, struct oriented_box bounds,
                       uint32_t limit, struct region *region);

/* Also accepts a zeroed BVH. */
void embree_bvh_free(struct embree_bvh *bvh);

static inline RTCScene embree_bvh_scene_for(const struct embree_bvh *bvh, vec3 origin)
{
    uint32_t tree = 0;
    while (tree + 1 < bvh->tree_count && largest(abs3(origin)) > bvh->limits[tree])
        tree++;
    return bvh->trees[tree];
}
