#include "common/tracer/embree_bvh.h"

#include <assert.h>

#include "common/instances.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/tracer/query.h"
#include "kernels/any_hit.h"
#include "kernels/surface.h"

static const float harmless_padding = 1.0f / 512; /* as a share of a typical leaf's size */

struct placed_leaf {
    const struct binary_bvh_leaf *leaf;
    struct box box;
};

struct embree_bvh_build {
    struct binary_bvh_options options;
    uint32_t first_triangle;    /* of a prototype; it is added to the indices in the leaves */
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
    const struct scene *scene = build->options.scene;
    struct triangle8 *leaf8 = &build->leaf8s[leaf];
    struct triangle triangle = scene->triangles[index];
    assert(lane < LARGEST_LEAF && !(index & TRIANGLE8_PASSABLE));
    bool passable = surface_may_pass(scene, &scene->surfaces[triangle.surface]);
    leaf8->triangles[lane] = (build->first_triangle + index) | (passable ? TRIANGLE8_PASSABLE : 0);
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

static struct RTCBounds bounds_of(struct box box)
{
    return (struct RTCBounds){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, 0};
}

static void leaf_bounds_callback(const struct RTCBoundsFunctionArguments *arguments)
{
    const struct embree_bvh_build *build = arguments->geometryUserPtr;
    *arguments->bounds_o = bounds_of(box_widened(build->leaves[arguments->primID].box, build->padding));
}

/* Embree leaves out a primitive whose bounds are empty. */
static void instance_bounds_callback(const struct RTCBoundsFunctionArguments *arguments)
{
    const struct embree_bvh_build *build = arguments->geometryUserPtr;
    *arguments->bounds_o =
        bounds_of(binary_bvh_takes_instance(build->options, arguments->primID)
                      ? box_widened(instance_bounds(build->options.scene, arguments->primID), build->padding)
                      : box_empty());
}

struct user_geometry {
    unsigned id;
    size_t count;
    RTCBoundsFunction bounds;
    RTCIntersectFunctionN closest;
    RTCOccludedFunctionN any;
};

static void attach_geometry(RTCDevice device, RTCScene tree, struct embree_bvh_build *build, struct user_geometry user)
{
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_USER);
    rtcSetGeometryUserPrimitiveCount(geometry, (unsigned)user.count);
    rtcSetGeometryUserData(geometry, build);
    rtcSetGeometryBoundsFunction(geometry, user.bounds, NULL);
    rtcSetGeometryIntersectFunction(geometry, user.closest);
    rtcSetGeometryOccludedFunction(geometry, user.any);
    rtcCommitGeometry(geometry);
    rtcAttachGeometryByID(tree, geometry, user.id);
    rtcReleaseGeometry(geometry);
}

/* Embree reads `build` only until the scene is committed. */
static RTCScene build_embree_scene(RTCDevice device, struct embree_bvh_build *build, RTCIntersectFunctionN closest,
                                   RTCOccludedFunctionN any)
{
    RTCScene tree = rtcNewScene(device);
    attach_geometry(device, tree, build,
                    (struct user_geometry){GEOMETRY_LEAVES, build->count, leaf_bounds_callback, closest, any});
    if (build->options.scene->instance_count)
        attach_geometry(device, tree, build,
                        (struct user_geometry){GEOMETRY_INSTANCES, build->options.scene->instance_count,
                                               instance_bounds_callback, query_closest_in_instance,
                                               query_any_in_instance});
    rtcCommitScene(tree);
    return tree;
}

/* Returns a BVH that has its leaves, and no trees yet. */
static struct embree_bvh make_leaves(RTCDevice device, struct embree_bvh_build *build)
{
    struct binary_bvh binary = binary_bvh_build(device, build->options);
    if (binary.root)
        list_leaves(build, binary.root, binary.box);
    size_t room = build->count + 1, size = sizeof *build->leaf8s;
    build->leaf8s = memory_checked(aligned_alloc(_Alignof(struct triangle8), room * size), room, size);
    parallel_for(build->count, 1 << 12, fill_leaf8s, build);
    binary_bvh_free(&binary);
    return (struct embree_bvh){.leaf8s = build->leaf8s, .leaf8_count = build->count};
}

static struct embree_bvh *build_prototypes(RTCDevice device, struct binary_bvh_options options, float farthest,
                                           struct leaf_intersectors intersectors)
{
    const struct scene *scene = options.scene;
    struct embree_bvh *prototypes = allocate(scene->prototype_count, sizeof *prototypes);
    float *paddings = binary_bvh_prototype_paddings(options, farthest);
    for (uint32_t i = 0; i < scene->prototype_count; i++) {
        if (paddings[i] == 0)
            continue;
        struct scene view = prototype_view(scene, i);
        struct embree_bvh_build build = {options, scene->prototypes[i].first_triangle, .padding = paddings[i]};
        build.options.scene = &view, build.options.takes = surface_is_any;
        prototypes[i] = make_leaves(device, &build);
        prototypes[i].trees[prototypes[i].tree_count++] =
            build_embree_scene(device, &build, intersectors.closest_instanced, intersectors.any_instanced);
        free(build.leaves);
    }
    free(paddings);
    return prototypes;
}

struct embree_bvh embree_bvh_build(RTCDevice device, struct binary_bvh_options options, float farthest,
                                   struct leaf_intersectors intersectors)
{
    struct embree_bvh_build build = {.options = options};
    struct embree_bvh bvh = make_leaves(device, &build);
    bvh.prototypes = build_prototypes(device, options, farthest, intersectors);
    bvh.prototype_count = options.scene->prototype_count;
    float limit = build.count ? harmless_padding * typical_size(&build) / BOX_PADDING : farthest;
    for (bool last = false; !last; limit *= TREE_RATIO) {
        last = limit >= farthest || bvh.tree_count + 1 == MOST_TREES;
        assert(bvh.tree_count < MOST_TREES);
        bvh.limits[bvh.tree_count] = last ? farthest : limit;
        build.padding = BOX_PADDING * bvh.limits[bvh.tree_count];
        bvh.trees[bvh.tree_count++] = build_embree_scene(device, &build, intersectors.closest, intersectors.any);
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
            tie_key_of(listing->scene, surface_index_of(listing->scene, triangle), triangle8_corners(leaf8, lane));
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
    if (arguments->geomID == GEOMETRY_INSTANCES) {
        gathering->fits = false;
    } else {
        for (size_t line = 0; line < sizeof(struct triangle8); line += 64)
            __builtin_prefetch((const char *)&gathering->leaf8s[arguments->primID] + line);
        gathering->leaves[gathering->count++] = arguments->primID;
    }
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
    if (bvh->leaf8_count || bvh->prototype_count)
        rtcPointQuery(embree_bvh_scene_for(bvh, centre), &query, &context, list_leaf_callback, &gathering);
    gather_batch(&gathering);
    return gathering.fits;
}

void embree_bvh_free(struct embree_bvh *bvh)
{
    for (uint32_t i = 0; i < bvh->tree_count; i++)
        rtcReleaseScene(bvh->trees[i]);
    for (uint32_t i = 0; i < bvh->prototype_count; i++)
        embree_bvh_free(&bvh->prototypes[i]);
    free(bvh->prototypes);
    free(bvh->leaf8s);
    *bvh = (struct embree_bvh){0};
}
