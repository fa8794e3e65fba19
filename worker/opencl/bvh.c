#include "worker/opencl/bvh.h"

#include <assert.h>

#include "common/bvh/binary_bvh.h"
#include "common/instances.h"
#include "common/scene.h"
#include "kernels/any_hit.h"
#include "kernels/coplanar.h"

struct bvh_writer {
    RTCDevice device;
    struct exact_node *nodes;
    struct leaf_triangle *leaves;
    size_t node_count, leaf_count;
};

/* One of the BVHs that make up the whole: of the triangles in world space, of a prototype, or over the instances. */
struct bvh_part {
    const struct scene *scene; /* for a prototype, its view */
    uint32_t first_triangle;   /* of a prototype */
    float padding;             /* of its boxes */
    const int32_t *prototypes; /* over the instances, the link to each prototype's BVH; otherwise NULL */
};

struct subtree {
    int32_t link;
    struct box box;
};

static void write_instance_slot(struct bvh_writer *writer, uint32_t instance, int32_t prototype)
{
    APPEND(writer->leaves, writer->leaf_count,
           (struct leaf_triangle){.triangle = instance, .flags = LEAF_INSTANCE | LEAF_LAST, .tie_key = prototype});
}

static void write_triangles(struct bvh_writer *writer, const struct bvh_part *part, const struct binary_bvh_leaf *leaf)
{
    const struct scene *scene = part->scene;
    for (uint32_t i = 0; i < leaf->node.triangle_count; i++) {
        struct triangle triangle = scene->triangles[leaf->triangles[i]];
        struct corners corners = triangle_corners(scene, triangle);
        uint32_t flags = (i + 1 == leaf->node.triangle_count ? LEAF_LAST : 0)
                         | (surface_may_pass(scene, &scene->surfaces[triangle.surface]) ? LEAF_PASSABLE : 0);
        APPEND(writer->leaves, writer->leaf_count,
               (struct leaf_triangle){corners.a, part->first_triangle + leaf->triangles[i], corners.b, flags, corners.c,
                                      tie_key_of(scene, triangle.surface, corners).bits});
    }
}

static int32_t write_leaf(struct bvh_writer *writer, const struct bvh_part *part, const struct binary_bvh_leaf *leaf)
{
    int32_t link = link_to_leaf((uint32_t)writer->leaf_count);
    assert(!part->prototypes || leaf->node.triangle_count == 1);
    if (part->prototypes)
        write_instance_slot(writer, leaf->triangles[0],
                            part->prototypes[part->scene->instances[leaf->triangles[0]].prototype]);
    else
        write_triangles(writer, part, leaf);
    return link;
}

static int32_t write_node(struct bvh_writer *writer, struct subtree first, struct subtree second)
{
    struct box a = first.box, b = second.box;
    APPEND(writer->nodes, writer->node_count,
           (struct exact_node){{a.low.x, a.high.x, b.low.x, b.high.x},
                               {a.low.y, a.high.y, b.low.y, b.high.y},
                               {a.low.z, a.high.z, b.low.z, b.high.z},
                               {first.link, second.link}});
    return (int32_t)writer->node_count - 1;
}

/* A node comes before its children, so its links are filled in afterwards. */
static int32_t write_subtree(struct bvh_writer *writer, const struct bvh_part *part, const struct binary_bvh_node *node)
{
    if (node->triangle_count)
        return write_leaf(writer, part, (const struct binary_bvh_leaf *)node);
    const struct binary_bvh_interior *fork = (const struct binary_bvh_interior *)node;
    int32_t index = write_node(writer, (struct subtree){0, box_widened(fork->boxes[0], part->padding)},
                               (struct subtree){0, box_widened(fork->boxes[1], part->padding)});
    for (int i = 0; i < 2; i++) {
        int32_t link = write_subtree(writer, part, fork->children[i]);
        writer->nodes[index].links[i] = link;
    }
    return index;
}

/* Frees the draft. */
static struct subtree write_part(struct bvh_writer *writer, struct bvh_part part, struct binary_bvh draft)
{
    struct subtree written = {draft.root ? write_subtree(writer, &part, draft.root) : LINK_NOWHERE, draft.box};
    binary_bvh_free(&draft);
    return written;
}

/* A ray leaves an instance at once if its prototype has no triangle with an area. */
static int32_t write_prototype(struct bvh_writer *writer, struct binary_bvh_options options, uint32_t index,
                               float padding)
{
    struct scene view = prototype_view(options.scene, index);
    struct bvh_part part = {&view, options.scene->prototypes[index].first_triangle, padding, NULL};
    options.scene = &view, options.takes = surface_is_any;
    int32_t link = write_part(writer, part, binary_bvh_build(writer->device, options)).link;
    return link == LINK_NOWHERE ? link_to_leaf(LEAVING_SLOT) : link;
}

static struct subtree write_instances(struct bvh_writer *writer, struct binary_bvh_options options)
{
    const struct scene *scene = options.scene;
    float *paddings = binary_bvh_prototype_paddings(options, scene_farthest_origin(scene));
    int32_t *links = allocate(scene->prototype_count, sizeof *links);
    for (uint32_t i = 0; i < scene->prototype_count; i++)
        links[i] = paddings[i] > 0 ? write_prototype(writer, options, i, paddings[i]) : LINK_NOWHERE;
    struct subtree top = write_part(writer, (struct bvh_part){scene, .prototypes = links},
                                    binary_bvh_build_over_instances(writer->device, options));
    free(links);
    free(paddings);
    return top;
}

/* On 16 cores the splits take as long as an H200 does for 1,000 paths a triangle, and they save a fifth of the tracing.
 */
bool device_splits_pay(const struct scene *scene)
{
    return spatial_splits_pay(scene, 5000);
}

/* Appends the BVH of the triangles that cast shadows, or of the translucent ones. Returns the link to its root. */
static int32_t build_one(struct bvh_writer *writer, const struct scene *scene, bool translucent)
{
    struct binary_bvh_options options = {scene, translucent ? surface_attenuates : surface_casts,
                                         .growth = !translucent && device_splits_pay(scene), .lanes = 1,
                                         .test_cost = 1.5f};
    struct subtree flat =
        write_part(writer, (struct bvh_part){.scene = scene}, binary_bvh_build(writer->device, options));
    struct subtree instanced =
        scene->instance_count ? write_instances(writer, options) : (struct subtree){.link = LINK_NOWHERE};
    return instanced.link == LINK_NOWHERE ? flat.link
           : flat.link == LINK_NOWHERE    ? instanced.link
                                          : write_node(writer, flat, instanced);
}

bool device_bvh_build_exact(const struct scene *scene, struct device_bvh *bvh, struct error *error)
{
    RTCDevice device = embree_open(error);
    if (!device)
        return false;
    struct bvh_writer writer = {.device = device};
    if (scene->instance_count)
        write_instance_slot(&writer, NONE, LINK_NOWHERE);
    bvh->summary.root = build_one(&writer, scene, false);
    bvh->summary.translucent_root = build_one(&writer, scene, true);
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
