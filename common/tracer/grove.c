#include "common/tracer/grove.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "kernels/passage.h"
#include "kernels/surface.h"

static const float harmless_padding = 1.0f / 512; /* of a typical bundle's size */

struct placed_leaf {
    const struct draft_leaf *leaf;
    struct box box;
};

struct planting {
    const struct scene *scene;
    struct placed_leaf *leaves; /* owned */
    size_t count;
    struct bundle *bundles;
    float padding;
};

struct grove_tests grove_best_tests(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return WIDE_TESTS;
#endif
    return PLAIN_TESTS;
}

static void list_leaves(struct planting *planting, const struct draft_node *node, struct box box)
{
    const struct draft_fork *fork = node->triangle_count ? NULL : (const struct draft_fork *)node;
    if (!fork)
        APPEND(planting->leaves, planting->count, (struct placed_leaf){(const struct draft_leaf *)node, box});
    for (int i = 0; fork && i < 2; i++)
        list_leaves(planting, fork->children[i], fork->boxes[i]);
}

static void fill_lane(const struct scene *scene, uint32_t index, struct bundle *bundle, uint32_t lane)
{
    struct triangle triangle = scene->triangles[index];
    bool passable = surface_may_pass(scene, &scene->surfaces[triangle.surface]);
    bundle->triangles[lane] = index | (passable ? BUNDLE_PASSABLE : 0);
    for (uint32_t corner = 0; corner < 3; corner++)
        for (uint32_t axis = 0; axis < 3; axis++)
            bundle->corners[axis][corner][lane] = component(scene->positions[triangle.corners[corner]], axis);
}

static void fill_bundles(void *context, size_t first, size_t end)
{
    const struct planting *planting = context;
    for (size_t i = first; i < end; i++) {
        const struct draft_leaf *leaf = planting->leaves[i].leaf;
        planting->bundles[i] = (struct bundle){0};
        for (uint32_t lane = 0; lane < leaf->node.triangle_count; lane++)
            fill_lane(planting->scene, leaf->triangles[lane], &planting->bundles[i], lane);
    }
}

/* The geometric mean, which a few vast ones do not sway. */
static float typical_size(const struct planting *planting)
{
    double logarithms = 0;
    for (const struct placed_leaf *leaf = planting->leaves; leaf < planting->leaves + planting->count; leaf++)
        logarithms += log2f(largest(minus(leaf->box.high, leaf->box.low)));
    return exp2f((float)(logarithms / (double)planting->count));
}

static void tell_bounds(const struct RTCBoundsFunctionArguments *arguments)
{
    const struct planting *planting = arguments->geometryUserPtr;
    struct box box = box_widened(planting->leaves[arguments->primID].box, planting->padding);
    *arguments->bounds_o =
        (struct RTCBounds){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, 0};
}

/* Embree reads the planting only until the scene is committed. */
static RTCScene plant_tree(RTCDevice device, struct planting *planting, float farthest, struct grove_tests tests)
{
    RTCScene tree = rtcNewScene(device);
    RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_USER);
    planting->padding = BOX_PADDING * farthest;
    rtcSetGeometryUserPrimitiveCount(geometry, (unsigned)planting->count);
    rtcSetGeometryUserData(geometry, planting);
    rtcSetGeometryBoundsFunction(geometry, tell_bounds, NULL);
    rtcSetGeometryIntersectFunction(geometry, tests.closest);
    rtcSetGeometryOccludedFunction(geometry, tests.any);
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(tree, geometry);
    rtcReleaseGeometry(geometry);
    rtcCommitScene(tree);
    return tree;
}

struct grove grove_build(RTCDevice device, struct draft_recipe recipe, float farthest, struct grove_tests tests)
{
    struct planting planting = {.scene = recipe.scene};
    struct draft draft = draft_build(device, recipe);
    if (draft.root)
        list_leaves(&planting, draft.root, draft.box);
    size_t room = planting.count + 1, size = sizeof *planting.bundles;
    planting.bundles = memory_checked(aligned_alloc(_Alignof(struct bundle), room * size), room, size);
    parallel_for(planting.count, 1 << 12, fill_bundles, &planting);
    draft_free(&draft);

    struct grove grove = {planting.bundles, planting.count, .tree_count = 0};
    float limit = planting.count ? harmless_padding * typical_size(&planting) / BOX_PADDING : farthest;
    for (bool last = false; !last; limit *= TREE_RATIO) {
        last = limit >= farthest || grove.tree_count + 1 == MOST_TREES;
        grove.limits[grove.tree_count] = last ? farthest : limit;
        grove.trees[grove.tree_count] = plant_tree(device, &planting, grove.limits[grove.tree_count], tests);
        grove.tree_count++;
    }
    free(planting.leaves);
    return grove;
}

void grove_free(struct grove *grove)
{
    for (uint32_t i = 0; i < grove->tree_count; i++)
        rtcReleaseScene(grove->trees[i]);
    free(grove->bundles);
    *grove = (struct grove){0};
}
