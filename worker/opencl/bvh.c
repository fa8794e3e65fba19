#include "worker/opencl/bvh.h"

#include <assert.h>

#include "common/bvh/binary_bvh.h"
#include "kernels/any_hit.h"
#include "kernels/coplanar.h"

struct bvh_writer {
    const struct scene *scene;
    struct exact_node *nodes;
    struct leaf_triangle *leaves;
    size_t node_count, leaf_count;
};

static int32_t write_leaf(struct bvh_writer *writer, const struct binary_bvh_leaf *leaf)
{
    const struct scene *scene = writer->scene;
    assert(leaf->node.triangle_count > 0); /* Traversal needs a last triangle to stop at. */
    int32_t link = link_to_leaf((uint32_t)writer->leaf_count);
    for (uint32_t i = 0; i < leaf->node.triangle_count; i++) {
        struct triangle triangle = scene->triangles[leaf->triangles[i]];
        struct corners corners = triangle_corners(scene, triangle);
        uint32_t flags = (i + 1 == leaf->node.triangle_count ? LEAF_LAST : 0)
                         | (surface_may_pass(scene, &scene->surfaces[triangle.surface]) ? LEAF_PASSABLE : 0);
        APPEND(writer->leaves, writer->leaf_count,
               (struct leaf_triangle){corners.a, leaf->triangles[i], corners.b, flags, corners.c,
                                      tie_key_of(scene, triangle.surface, corners).bits});
    }
    return link;
}

static int32_t write_subtree(struct bvh_writer *writer, const struct binary_bvh_node *node)
{
    if (node->triangle_count)
        return write_leaf(writer, (const struct binary_bvh_leaf *)node);
    const struct binary_bvh_interior *fork = (const struct binary_bvh_interior *)node;
    struct box a = fork->boxes[0], b = fork->boxes[1];
    size_t index = writer->node_count;
    APPEND(writer->nodes, writer->node_count,
           (struct exact_node){{a.low.x, a.high.x, b.low.x, b.high.x},
                               {a.low.y, a.high.y, b.low.y, b.high.y},
                               {a.low.z, a.high.z, b.low.z, b.high.z},
                               {0}});
    for (int i = 0; i < 2; i++) {
        int32_t link = write_subtree(writer, fork->children[i]);
        writer->nodes[index].links[i] = link;
    }
    return (int32_t)index;
}

/* On 16 cores the splits take as long as 700 paths for each triangle. Much of that is hidden behind the unwrap. */
bool device_splits_pay(const struct scene *scene)
{
    return spatial_splits_pay(scene, 1000);
}

/* Appends the BVH of the triangles that cast shadows, or of the translucent ones. Returns the link to its root. */
static int32_t build_one(RTCDevice device, bool translucent, struct bvh_writer *writer)
{
    struct binary_bvh draft = binary_bvh_build(
        device, (struct binary_bvh_options){writer->scene, translucent ? surface_attenuates : surface_casts,
                                            .growth = !translucent && device_splits_pay(writer->scene), .lanes = 1,
                                            .test_cost = 1.5f});
    int32_t root = draft.root ? write_subtree(writer, draft.root) : LINK_NOWHERE;
    binary_bvh_free(&draft);
    return root;
}

bool device_bvh_build_exact(const struct scene *scene, struct device_bvh *bvh, struct error *error)
{
    RTCDevice device = embree_open(error);
    if (!device)
        return false;
    struct bvh_writer writer = {.scene = scene};
    bvh->summary.root = build_one(device, false, &writer);
    bvh->summary.translucent_root = build_one(device, true, &writer);
    bvh->nodes = (struct bytes){(unsigned char *)writer.nodes, writer.node_count * sizeof *writer.nodes};
    bvh->leaves = writer.leaves;
    bvh->leaf_count = writer.leaf_count;
    bool built = embree_check(device, error);
    rtcReleaseDevice(device);
    return built;
}

bool device_bvh_build(const struct scene *scene, struct device_bvh *bvh, struct error *error)
{
    bool built = device_bvh_build_exact(scene, bvh, error);
    if (built && device_bvh_suits_grid(scene))
        device_bvh_quantise(scene, bvh);
    return built;
}

void device_bvh_free(struct device_bvh *bvh)
{
    free(bvh->nodes.data);
    free(bvh->leaves);
    *bvh = (struct device_bvh){0};
}
