#include "worker/opencl/tree.h"

#include "common/embree.h"
#include "common/scene.h"
#include "kernels/passage.h"
#include "kernels/surface.h"

enum { LARGEST_LEAF = 8 };

struct box {
    vec3 low, high;
};

static const struct box EMPTY_BOX = {{FAR, FAR, FAR}, {-FAR, -FAR, -FAR}};

/* The tree as Embree hands it over, in memory of its own. */
struct draft {
    uint32_t triangle_count; /* 0: a fork */
};

struct draft_fork {
    struct draft draft;
    struct draft *children[2];
    struct box boxes[2];
};

struct draft_leaf {
    struct draft draft;
    uint32_t triangles[];
};

static struct box box_with(struct box box, vec3 point)
{
    return (struct box){min3(box.low, point), max3(box.high, point)};
}

/* Wide enough for the rounding of the triangle's test, so that no box turns away a ray that its triangle would take. */
static struct box padded(struct box box, struct corners corners)
{
    vec3 pad = splat(0x1p-20f * largest(max3(abs3(corners.a), max3(abs3(corners.b), abs3(corners.c)))));
    return (struct box){minus(box.low, pad), plus(box.high, pad)};
}

static struct RTCBounds bounds_within(struct box box, const struct RTCBuildPrimitive *whole)
{
    vec3 low = {whole->lower_x, whole->lower_y, whole->lower_z},
         high = {whole->upper_x, whole->upper_y, whole->upper_z};
    box = (struct box){max3(box.low, low), min3(box.high, high)};
    return (struct RTCBounds){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, 0};
}

static void split_triangle(const struct RTCBuildPrimitive *primitive, unsigned axis, float position,
                           struct RTCBounds *left, struct RTCBounds *right, void *context)
{
    const struct scene *scene = context;
    struct corners corners = triangle_corners(scene, scene->triangles[primitive->primID]);
    vec3 points[] = {corners.a, corners.b, corners.c, corners.a};
    struct box below = EMPTY_BOX, above = EMPTY_BOX;
    for (int i = 0; i < 3; i++) {
        float from = component(points[i], axis) - position, to = component(points[i + 1], axis) - position;
        if (from <= 0)
            below = box_with(below, points[i]);
        if (from >= 0)
            above = box_with(above, points[i]);
        if ((from < 0 && to > 0) || (from > 0 && to < 0)) {
            vec3 cut = plus_scaled(points[i], minus(points[i + 1], points[i]), from / (from - to));
            below = box_with(below, cut);
            above = box_with(above, cut);
        }
    }
    *left = bounds_within(padded(below, corners), primitive);
    *right = bounds_within(padded(above, corners), primitive);
}

static void *allocate_draft(RTCThreadLocalAllocator allocator, size_t size)
{
    return memory_given(rtcThreadLocalAlloc(allocator, size, _Alignof(struct draft_fork)), 1, size);
}

static void *create_fork(RTCThreadLocalAllocator allocator, unsigned child_count, void *context)
{
    (void)child_count, (void)context;
    struct draft_fork *fork = allocate_draft(allocator, sizeof *fork);
    *fork = (struct draft_fork){0};
    return fork;
}

static void set_children(void *fork, void **children, unsigned child_count, void *context)
{
    (void)context;
    for (unsigned i = 0; i < child_count; i++)
        ((struct draft_fork *)fork)->children[i] = children[i];
}

static void set_boxes(void *fork, const struct RTCBounds **bounds, unsigned child_count, void *context)
{
    (void)context;
    for (unsigned i = 0; i < child_count; i++)
        ((struct draft_fork *)fork)->boxes[i] =
            (struct box){{bounds[i]->lower_x, bounds[i]->lower_y, bounds[i]->lower_z},
                         {bounds[i]->upper_x, bounds[i]->upper_y, bounds[i]->upper_z}};
}

/* Sorted, since the order that they come in depends on the threads. */
static void *create_leaf(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *primitives, size_t count,
                         void *context)
{
    (void)context;
    struct draft_leaf *leaf = allocate_draft(allocator, sizeof *leaf + count * sizeof(uint32_t));
    leaf->draft.triangle_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        size_t place = i;
        for (; place > 0 && leaf->triangles[place - 1] > primitives[i].primID; place--)
            leaf->triangles[place] = leaf->triangles[place - 1];
        leaf->triangles[place] = primitives[i].primID;
    }
    return leaf;
}

struct writer {
    const struct scene *scene;
    struct exact_node *nodes;
    struct leaf_triangle *leaves;
    size_t node_count, leaf_count;
};

static int32_t write_leaf(struct writer *writer, const struct draft_leaf *leaf)
{
    const struct scene *scene = writer->scene;
    int32_t link = link_to_leaf((uint32_t)writer->leaf_count);
    for (uint32_t i = 0; i < leaf->draft.triangle_count; i++) {
        struct triangle triangle = scene->triangles[leaf->triangles[i]];
        struct corners corners = triangle_corners(scene, triangle);
        uint32_t flags = (i + 1 == leaf->draft.triangle_count ? LEAF_LAST : 0)
                         | (surface_may_pass(scene, &scene->surfaces[triangle.surface]) ? LEAF_PASSABLE : 0);
        APPEND(writer->leaves, writer->leaf_count,
               (struct leaf_triangle){corners.a, leaf->triangles[i], corners.b, flags, corners.c, 0});
    }
    return link;
}

static int32_t write_subtree(struct writer *writer, const struct draft *draft)
{
    if (draft->triangle_count)
        return write_leaf(writer, (const struct draft_leaf *)draft);
    const struct draft_fork *fork = (const struct draft_fork *)draft;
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

static size_t list_primitives(const struct scene *scene, bool translucent, struct RTCBuildPrimitive *primitives)
{
    size_t count = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        const struct surface *surface = &scene->surfaces[scene->triangles[i].surface];
        if (!(surface->flags & SURFACE_CASTS) || (translucent && scene->materials[surface->material].transmission == 0)
            || !scene_triangle_has_area(scene, i))
            continue;
        struct corners corners = triangle_corners(scene, scene->triangles[i]);
        struct box box = padded(box_with(box_with((struct box){corners.a, corners.a}, corners.b), corners.c), corners);
        primitives[count++] =
            (struct RTCBuildPrimitive){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, i};
    }
    return count;
}

static struct RTCBuildArguments build_arguments(const struct scene *scene, bool split)
{
    struct RTCBuildArguments arguments = rtcDefaultBuildArguments();
    arguments.buildQuality = split ? RTC_BUILD_QUALITY_HIGH : RTC_BUILD_QUALITY_MEDIUM;
    arguments.maxDepth = TREE_DEPTH - 1;
    arguments.maxLeafSize = LARGEST_LEAF;
    arguments.intersectionCost = 1.5f;
    arguments.createNode = create_fork;
    arguments.setNodeChildren = set_children;
    arguments.setNodeBounds = set_boxes;
    arguments.createLeaf = create_leaf;
    arguments.splitPrimitive = split_triangle;
    arguments.userPtr = (void *)scene;
    return arguments;
}

/* Returns the root. The tree of all that casts has spatial splits. */
static int32_t build_one(RTCDevice device, bool translucent, struct writer *writer)
{
    struct RTCBuildArguments arguments = build_arguments(writer->scene, !translucent);
    size_t room = 2 * (size_t)writer->scene->triangle_count + 64;
    void *memory = allocate(room + 1, sizeof *arguments.primitives);
    arguments.primitives = (void *)((char *)memory + -(uintptr_t)memory % _Alignof(struct RTCBuildPrimitive));
    arguments.primitiveCount = list_primitives(writer->scene, translucent, arguments.primitives);
    arguments.primitiveArrayCapacity = arguments.primitiveCount * 2 + 64;
    arguments.bvh = rtcNewBVH(device);
    const struct draft *draft = arguments.primitiveCount ? rtcBuildBVH(&arguments) : NULL;
    free(memory);
    int32_t root = draft ? write_subtree(writer, draft) : LINK_NOWHERE;
    rtcReleaseBVH(arguments.bvh);
    return root;
}

bool tree_build(const struct scene *scene, struct tree *tree, struct error *error)
{
    RTCDevice device = embree_open(false, error);
    if (!device)
        return false;
    struct writer writer = {.scene = scene};
    tree->summary.root = build_one(device, false, &writer);
    tree->summary.translucent_root = build_one(device, true, &writer);
    tree->nodes = (struct bytes){(unsigned char *)writer.nodes, writer.node_count * sizeof *writer.nodes};
    tree->leaves = writer.leaves;
    tree->leaf_count = writer.leaf_count;
    bool built = embree_check(device, error);
    rtcReleaseDevice(device);
    tree_try_grid(scene, tree);
    return built;
}

void tree_free(struct tree *tree)
{
    free(tree->nodes.data);
    free(tree->leaves);
    *tree = (struct tree){0};
}
