#include "common/tracer/embree_bvh.h"

#include <assert.h>

#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/any_hit.h"
#include "kernels/surface.h"

static const float harmless_padding = 1.0f / 512; /* as a share of a typical leaf's size */

struct placed_leaf {
    const struct binary_bvh_leaf *leaf;
    struct box box;
};

struct embree_bvh_build {
    const struct scene *scene;
    struct placed_leaf *leaves; /* owned */
    size_t count;
    struct triangle8 *leaf8s;
    float padding;
};

struct leaf_intersectors best_leaf_intersectors(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return WIDE_INTERSECTORS;
#endif
    return PLAIN_INTERSECTORS;
}

static void list_leaves(struct embree_bvh_build *build, const struct binary_bvh_node *node, struct box box)
{
    const struct binary_bvh_interior *interior = node->triangle_count ? NULL : (const struct binary_bvh_interior *)node;
    if (!interior)
        APPEND(build->leaves, build->count, (struct placed_leaf){(const struct binary_bvh_leaf *)node, box});
    for (int i = 0; interior && i < 2; i++)
        list_leaves(build, interior->children[i], interior->boxes[i]);
}

static void fill_lane(const struct embree_bvh_build *build, uint32_t index, size_t leaf, uint32_t lane)
{
    const struct scene *scene = build->scene;
    struct triangle8 *leaf8 = &build->leaf8s[leaf];
    struct triangle triangle = scene->triangles[index];
    assert(lane < LARGEST_LEAF && !(index & TRIANGLE8_PASSABLE));
    bool passable = surface_may_pass(scene, &scene->surfaces[triangle.surface]);
    leaf8->triangles[lane] = index | (passable ? TRIANGLE8_PASSABLE : 0);
    for (uint32_t corner = 0; corner < 3; corner++)
        for (uint32_t axis = 0; axis < 3; axis++)
            leaf8->corners[axis][corner][lane] = component(scene->positions[triangle.corners[corner]], axis);
}

static void fill_leaf8s(void *context, size_t first, size_t end)
{
    const struct embree_bvh_build *build = context;
    for (size_t i = first; i < end; i++) {
        const struct binary_bvh_leaf *leaf = build->leaves[i].leaf;
        build->leaf8s[i] = (struct triangle8){0};
        for (uint32_t lane = 0; lane < leaf->node.triangle_count; lane++)
            fill_lane(build, leaf->triangles[lane], i, lane);
    }
}

/* The geometric mean of the leaves' sizes, which a few vast ones do not sway. */
static float typical_size(const struct embree_bvh_build *build)
{
    double logarithms = 0;
    for (const struct placed_leaf *leaf = build->leaves; leaf < build->leaves + build->count; leaf++)
        logarithms += log2f(largest(minus(leaf->box.high, leaf->box.low)));
    return exp2f((float)(logarithms / (double)build->count));
}

static void leaf_bounds_callback(const struct RTCBoundsFunctionArguments *arguments)
{
    const struct embree_bvh_build *build = arguments->geometryUserPtr;
    struct box box = box_widened(build->leaves[arguments->primID].box, build->padding);
    *arguments->bounds_o =
        (struct RTCBounds){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, 0};
}

/* Embree reads `build` only until the scene is committed. */
static RTCScene build_embree_scene(RTCDevice device, struct embree_bvh_build *build, float farthest,
                                   struct leaf_intersectors intersectors)
{
    RTCScene tree = rtcNewScene(device);
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_USER);
    build->padding = BOX_PADDING * farthest;
    rtcSetGeometryUserPrimitiveCount(geometry, (unsigned)build->count);
    rtcSetGeometryUserData(geometry, build);
    rtcSetGeometryBoundsFunction(geometry, leaf_bounds_callback, NULL);
    rtcSetGeometryIntersectFunction(geometry, intersectors.closest);
    rtcSetGeometryOccludedFunction(geometry, intersectors.any);
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(tree, geometry);
    rtcReleaseGeometry(geometry);
    rtcCommitScene(tree);
    return tree;
}

struct embree_bvh embree_bvh_build(RTCDevice device, struct binary_bvh_options options, float farthest,
                                   struct leaf_intersectors intersectors)
{
    struct embree_bvh_build build = {.scene = options.scene};
    struct binary_bvh binary = binary_bvh_build(device, options);
    if (binary.root)
        list_leaves(&build, binary.root, binary.box);
    size_t room = build.count + 1, size = sizeof *build.leaf8s;
    build.leaf8s = memory_checked(aligned_alloc(_Alignof(struct triangle8), room * size), room, size);
    parallel_for(build.count, 1 << 12, fill_leaf8s, &build);
    binary_bvh_free(&binary);

    struct embree_bvh bvh = {build.leaf8s, build.count, .tree_count = 0};
    float limit = build.count ? harmless_padding * typical_size(&build) / BOX_PADDING : farthest;
    for (bool last = false; !last; limit *= TREE_RATIO) {
        last = limit >= farthest || bvh.tree_count + 1 == MOST_TREES;
        assert(bvh.tree_count < MOST_TREES);
        bvh.limits[bvh.tree_count] = last ? farthest : limit;
        bvh.trees[bvh.tree_count] = build_embree_scene(device, &build, bvh.limits[bvh.tree_count], intersectors);
        bvh.tree_count++;
    }
    free(build.leaves);
    return bvh;
}

struct tie_key_listing {
    const struct embree_bvh *bvh;
    const struct scene *scene;
    union tie_key *keys;
};

/* A spare lane names triangle 0, and its key is never read. */
static void list_tie_keys(void *context, size_t first, size_t end)
{
    const struct tie_key_listing *listing = context;
    for (size_t slot = first; slot < end; slot++) {
        const struct triangle8 *leaf8 = &listing->bvh->leaf8s[slot / LARGEST_LEAF];
        uint32_t lane = slot % LARGEST_LEAF, triangle = leaf8->triangles[lane] & ~TRIANGLE8_PASSABLE;
        listing->keys[slot] =
            tie_key_of(listing->scene, listing->scene->triangles[triangle].surface, triangle8_corners(leaf8, lane));
    }
}

union tie_key *embree_bvh_tie_keys(const struct embree_bvh *bvh, const struct scene *scene)
{
    size_t count = bvh->leaf8_count * LARGEST_LEAF;
    struct tie_key_listing listing = {bvh, scene, allocate(count, sizeof *listing.keys)};
    parallel_for(count, 1 << 15, list_tie_keys, &listing);
    return listing.keys;
}

/* Leaves are listed and prefetched as Embree finds them, and tested a batch at a time. */
struct region_gathering {
    const struct triangle8 *leaf8s;
    struct leaf_intersectors intersectors;
    struct region *region;
    uint32_t limit, count;
    bool fits;
    uint32_t leaves[16];
};

static void gather_batch(struct region_gathering *gathering)
{
    gathering->fits = gathering->fits
                      && gathering->intersectors.gather(gathering->leaf8s, gathering->leaves, gathering->count,
                                                        gathering->limit, gathering->region);
    gathering->count = 0;
}

/* A radius of 0 ends Embree's search. */
static bool list_leaf_callback(struct RTCPointQueryFunctionArguments *arguments)
{
    struct region_gathering *gathering = arguments->userPtr;
    for (size_t line = 0; line < sizeof(struct triangle8); line += 64)
        __builtin_prefetch((const char *)&gathering->leaf8s[arguments->primID] + line);
    gathering->leaves[gathering->count++] = arguments->primID;
    if (gathering->count == COUNT_OF(gathering->leaves))
        gather_batch(gathering);
    if (!gathering->fits)
        arguments->query->radius = 0;
    return !gathering->fits;
}

bool embree_bvh_gather(const struct embree_bvh *bvh, struct leaf_intersectors intersectors, struct oriented_box bounds,
                       uint32_t limit, struct region *region)
{
    assert(limit <= MOST_REGION_TRIANGLES);
    vec3 size = minus(bounds.box.high, bounds.box.low);
    vec3 centre = plus(bounds.origin, from_frame(bounds.frame, plus_scaled(bounds.box.low, size, 0.5f)));
    struct RTCPointQuery query = {centre.x, centre.y, centre.z, 0, length3(size) / 2};
    struct RTCPointQueryContext context;
    rtcInitPointQueryContext(&context);
    region->bounds = bounds;
    region->count = 0;
    if (!isnormal(query.radius))
        return false;
    struct region_gathering gathering = {bvh->leaf8s, intersectors, region, limit, .fits = true};
    if (bvh->leaf8_count)
        rtcPointQuery(embree_bvh_scene_for(bvh, centre), &query, &context, list_leaf_callback, &gathering);
    gather_batch(&gathering);
    return gathering.fits;
}

void embree_bvh_free(struct embree_bvh *bvh)
{
    for (uint32_t i = 0; i < bvh->tree_count; i++)
        rtcReleaseScene(bvh->trees[i]);
    free(bvh->leaf8s);
    *bvh = (struct embree_bvh){0};
}
