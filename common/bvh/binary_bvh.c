#include "common/bvh/binary_bvh.h"

#include <assert.h>

#include "common/bvh/spatial_split.h"
#include "common/memory.h"
#include "common/scene.h"
#include "kernels/opencl/bvh.h"

bool surface_casts(const struct scene *scene, const struct surface *surface)
{
    (void)scene;
    return surface->flags & SURFACE_CASTS;
}

bool surface_attenuates(const struct scene *scene, const struct surface *surface)
{
    return surface_casts(scene, surface) && scene->materials[surface->material].transmission > 0;
}

static void *allocate_node(RTCThreadLocalAllocator allocator, size_t size)
{
    return memory_checked(rtcThreadLocalAlloc(allocator, size, _Alignof(struct binary_bvh_interior)), 1, size);
}

static void *create_interior(RTCThreadLocalAllocator allocator, unsigned child_count, void *context)
{
    (void)child_count, (void)context;
    struct binary_bvh_interior *interior = allocate_node(allocator, sizeof *interior);
    *interior = (struct binary_bvh_interior){0};
    return interior;
}

static void set_children(void *interior, void **children, unsigned child_count, void *context)
{
    (void)context;
    for (unsigned i = 0; i < child_count; i++)
        ((struct binary_bvh_interior *)interior)->children[i] = children[i];
}

static void set_boxes(void *interior, const struct RTCBounds **bounds, unsigned child_count, void *context)
{
    (void)context;
    for (unsigned i = 0; i < child_count; i++)
        ((struct binary_bvh_interior *)interior)->boxes[i] =
            (struct box){{bounds[i]->lower_x, bounds[i]->lower_y, bounds[i]->lower_z},
                         {bounds[i]->upper_x, bounds[i]->upper_y, bounds[i]->upper_z}};
}

/* The triangles are sorted, since the order that they come in depends on the threads. */
static void *create_leaf(RTCThreadLocalAllocator allocator, const struct RTCBuildPrimitive *primitives, size_t count,
                         void *context)
{
    (void)context;
    struct binary_bvh_leaf *leaf = allocate_node(allocator, sizeof *leaf + count * sizeof(uint32_t));
    assert(count <= LARGEST_LEAF);
    leaf->node.triangle_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        size_t slot = i;
        for (; slot > 0 && leaf->triangles[slot - 1] > primitives[i].primID; slot--)
            leaf->triangles[slot] = leaf->triangles[slot - 1];
        leaf->triangles[slot] = primitives[i].primID;
    }
    return leaf;
}

static size_t list_primitives(struct binary_bvh_options options, struct RTCBuildPrimitive *primitives,
                              struct box *whole)
{
    const struct scene *scene = options.scene;
    size_t count = 0;
    for (uint32_t i = 0; i < scene->triangle_count; i++) {
        if (!options.takes(scene, &scene->surfaces[scene->triangles[i].surface]) || !scene_triangle_has_area(scene, i))
            continue;
        struct corners corners = triangle_corners(scene, scene->triangles[i]);
        struct box box = box_around(corners.a, corners.b, corners.c, triangle_padding(corners));
        *whole = box_joined(*whole, box);
        primitives[count++] =
            (struct RTCBuildPrimitive){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, i};
    }
    return count;
}

static struct RTCBuildArguments build_arguments(struct binary_bvh_options options)
{
    struct RTCBuildArguments arguments = rtcDefaultBuildArguments();
    arguments.buildQuality = options.growth > 0 ? RTC_BUILD_QUALITY_HIGH : RTC_BUILD_QUALITY_MEDIUM;
    arguments.maxDepth = BVH_MAX_DEPTH - 1;
    arguments.maxLeafSize = LARGEST_LEAF;
    arguments.sahBlockSize = options.lanes;
    arguments.intersectionCost = options.test_cost;
    arguments.createNode = create_interior;
    arguments.setNodeChildren = set_children;
    arguments.setNodeBounds = set_boxes;
    arguments.createLeaf = create_leaf;
    arguments.splitPrimitive = split_triangle;
    arguments.userPtr = (void *)options.scene;
    return arguments;
}

struct binary_bvh binary_bvh_build(RTCDevice device, struct binary_bvh_options options)
{
    struct binary_bvh binary = {rtcNewBVH(device), .box = box_empty()};
    struct RTCBuildArguments arguments = build_arguments(options);
    size_t room = 2 * (size_t)options.scene->triangle_count + 64;
    void *memory = allocate(room + 1, sizeof *arguments.primitives);
    arguments.primitives = (void *)((char *)memory + -(uintptr_t)memory % _Alignof(struct RTCBuildPrimitive));
    arguments.primitiveCount = list_primitives(options, arguments.primitives, &binary.box);
    arguments.primitiveArrayCapacity = (size_t)((double)arguments.primitiveCount * (1 + options.growth)) + 64;
    assert(arguments.primitiveArrayCapacity <= room);
    arguments.bvh = binary.memory;
    binary.root = arguments.primitiveCount ? rtcBuildBVH(&arguments) : NULL;
    free(memory);
    return binary;
}

void binary_bvh_free(struct binary_bvh *binary)
{
    rtcReleaseBVH(binary->memory);
    *binary = (struct binary_bvh){0};
}
