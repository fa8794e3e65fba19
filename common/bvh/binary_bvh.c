#include "common/bvh/binary_bvh.h"

#include <assert.h>
#include <string.h>

#include "common/bvh/spatial_split.h"
#include "common/instances.h"
#include "common/memory.h"
#include "common/parallel.h"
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

bool surface_is_any(const struct scene *scene, const struct surface *surface)
{
    (void)scene, (void)surface;
    return true;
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

enum { RUN = 1 << 14 }; /* triangles */

/* Each run of triangles lists its primitives from its own first index on, and the gaps are closed afterwards. */
struct primitive_listing {
    struct binary_bvh_options options;
    struct RTCBuildPrimitive *primitives;
    struct listed_run {
        size_t count;
        struct box box;
    } * runs;
};

static struct RTCBuildPrimitive primitive_in(struct box box, uint32_t index)
{
    return (struct RTCBuildPrimitive){box.low.x, box.low.y, box.low.z, 0, box.high.x, box.high.y, box.high.z, index};
}

static void list_run(void *context, size_t first, size_t end)
{
    const struct primitive_listing *listing = context;
    const struct scene *scene = listing->options.scene;
    struct listed_run run = {0, box_empty()};
    for (uint32_t i = first; i < end; i++) {
        if (!listing->options.takes(scene, surface_of(scene, i)) || !scene_triangle_has_area(scene, i))
            continue;
        struct corners corners = corners_of(scene, i);
        struct box box = box_around(corners.a, corners.b, corners.c, triangle_padding(corners));
        run.box = box_joined(run.box, box);
        listing->primitives[first + run.count++] = primitive_in(box, i);
    }
    listing->runs[first / RUN] = run;
}

static size_t list_primitives(struct binary_bvh_options options, struct RTCBuildPrimitive *primitives,
                              struct box *whole)
{
    size_t run_count = ((size_t)options.scene->triangle_count + RUN - 1) / RUN, count = 0;
    struct primitive_listing listing = {options, primitives, allocate(run_count, sizeof *listing.runs)};
    parallel_for(options.scene->triangle_count, RUN, list_run, &listing);
    for (size_t i = 0; i < run_count; i++) {
        if (count < i * RUN)
            memmove(primitives + count, primitives + i * RUN, listing.runs[i].count * sizeof *primitives);
        count += listing.runs[i].count;
        *whole = box_joined(*whole, listing.runs[i].box);
    }
    free(listing.runs);
    return count;
}

static struct RTCBuildArguments build_arguments(struct binary_bvh_options options)
{
    struct RTCBuildArguments arguments = rtcDefaultBuildArguments();
    arguments.buildQuality = options.growth > 0 ? RTC_BUILD_QUALITY_HIGH : RTC_BUILD_QUALITY_MEDIUM;
    arguments.maxDepth = BVH_MAX_DEPTH - 1;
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

typedef size_t primitive_lister(struct binary_bvh_options options, struct RTCBuildPrimitive *primitives,
                                struct box *whole);

/* `list` gives at most `most` primitives. */
static struct binary_bvh build(RTCDevice device, struct binary_bvh_options options, primitive_lister *list, size_t most,
                               unsigned largest_leaf)
{
    struct binary_bvh binary = {rtcNewBVH(device), .box = box_empty()};
    struct RTCBuildArguments arguments = build_arguments(options);
    size_t room = 2 * most + 64;
    void *memory = allocate(room + 1, sizeof *arguments.primitives);
    arguments.maxLeafSize = largest_leaf;
    arguments.primitives = (void *)((char *)memory + -(uintptr_t)memory % _Alignof(struct RTCBuildPrimitive));
    arguments.primitiveCount = list(options, arguments.primitives, &binary.box);
    arguments.primitiveArrayCapacity = (size_t)((double)arguments.primitiveCount * (1 + options.growth)) + 64;
    assert(arguments.primitiveArrayCapacity <= room);
    arguments.bvh = binary.memory;
    binary.root = arguments.primitiveCount ? rtcBuildBVH(&arguments) : NULL;
    free(memory);
    return binary;
}

struct binary_bvh binary_bvh_build(RTCDevice device, struct binary_bvh_options options)
{
    return build(device, options, list_primitives, options.scene->triangle_count, LARGEST_LEAF);
}

bool binary_bvh_takes_instance(struct binary_bvh_options options, uint32_t index)
{
    const struct scene_instance *instance = &options.scene->instances[index];
    return options.takes(options.scene, &options.scene->surfaces[instance->surface]) && instance_has_area(instance);
}

static size_t list_instances(struct binary_bvh_options options, struct RTCBuildPrimitive *primitives, struct box *whole)
{
    size_t count = 0;
    for (uint32_t i = 0; i < options.scene->instance_count; i++) {
        if (!binary_bvh_takes_instance(options, i))
            continue;
        struct box box = instance_bounds(options.scene, i);
        *whole = box_joined(*whole, box);
        primitives[count++] = primitive_in(box, i);
    }
    return count;
}

/* A spatial split would make rays traverse an instance twice. */
struct binary_bvh binary_bvh_build_over_instances(RTCDevice device, struct binary_bvh_options options)
{
    options.growth = 0, options.lanes = 1;
    return build(device, options, list_instances, options.scene->instance_count, 1);
}

float *binary_bvh_prototype_paddings(struct binary_bvh_options options, float farthest)
{
    const struct scene *scene = options.scene;
    float *paddings = allocate(scene->prototype_count, sizeof *paddings);
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        float *padding = &paddings[scene->instances[i].prototype];
        if (binary_bvh_takes_instance(options, i))
            *padding = greater(instance_padding(scene, i, farthest), *padding);
    }
    return paddings;
}

void binary_bvh_free(struct binary_bvh *binary)
{
    rtcReleaseBVH(binary->memory);
    *binary = (struct binary_bvh){0};
}
