/* The BVH that is built for an OpenCL device holds all of the scene, and is the same on any threads. */
#include <string.h>

#include "common/parallel.h"
#include "common/scene.h"
#include "kernels/random.h"
#include "kernels/surface.h"
#include "kernels/warps.h"
#include "tests/worker/shells.h"

/* Enough triangles for the builder to share out, and long enough for it to split. */
static const struct shell SLIVERS = {24, 250, .radii = {1, 3, 0.5f}, .distance = 20};

static bool spans(double low, double high, double place)
{
    return low <= place && place <= high;
}

static bool grid_spans(uint32_t bounds, double place)
{
    uint32_t bits[] = {GRID_START_BITS + ((bounds & 0xffff) << GRID_SHIFT),
                       GRID_START_BITS + (bounds >> 16 << GRID_SHIFT)};
    float ends[2];
    memcpy(ends, bits, sizeof ends);
    return spans(ends[0] - GRID_START, ends[1] - GRID_START, place);
}

/* The link to a node's child if its box holds the point, and else LINK_NOWHERE. */
static int32_t enter(const struct device_bvh *bvh, int32_t node, int side, const double point[3])
{
    const struct exact_node *exact = (const struct exact_node *)bvh->nodes.data;
    const struct grid_child *children = (const struct grid_child *)bvh->nodes.data;
    bool inside = true;
    for (uint32_t axis = 0; axis < 3; axis++)
        if (bvh->quantised) {
            struct grid_child child = children[2 * node + side];
            double place = (point[axis] - component(bvh->summary.grid_origin, axis)) * bvh->summary.grid_scale;
            inside &= grid_spans((uint32_t[]){child.x, child.y, child.z}[axis], place);
        } else {
            vec4 bounds = (vec4[]){exact[node].x, exact[node].y, exact[node].z}[axis];
            inside &= side ? spans(bounds.z, bounds.w, point[axis]) : spans(bounds.x, bounds.y, point[axis]);
        }
    return !inside ? LINK_NOWHERE : bvh->quantised ? children[2 * node + side].link : exact[node].links[side];
}

/* How many leaves that have the triangle are reached through boxes that hold the point. */
static uint32_t count_finds(const struct device_bvh *bvh, int32_t link, uint32_t triangle, const double point[3])
{
    if (link >= 0)
        return count_finds(bvh, enter(bvh, link, 0, point), triangle, point)
               + count_finds(bvh, enter(bvh, link, 1, point), triangle, point);
    uint32_t finds = 0;
    for (uint32_t slot = leaf_slot(link), last = link == LINK_NOWHERE; !last; slot++) {
        finds += bvh->leaves[slot].triangle == triangle;
        last = bvh->leaves[slot].flags & LEAF_LAST;
    }
    return finds;
}

/* Counts the corners and inner points of a triangle that are found fewer than `least` or more than `most` times. */
static uint32_t count_faults(const struct device_bvh *bvh, int32_t root, const struct scene *scene, uint32_t triangle,
                             uint32_t least, uint32_t most)
{
    struct corners corners = triangle_corners(scene, scene->triangles[triangle]);
    uint32_t faults = 0;
    for (uint32_t i = 0; i < 8; i++) {
        vec2 barycentrics =
            i < 3 ? (vec2){i == 1, i == 2} : sample_uniform_triangle(sobol_2d(sequence_at(triangle, i), 0));
        double point[3];
        for (uint32_t axis = 0; axis < 3; axis++) {
            double a = component(corners.a, axis);
            point[axis] = a + barycentrics.x * (component(corners.b, axis) - a)
                          + barycentrics.y * (component(corners.c, axis) - a);
        }
        uint32_t finds = count_finds(bvh, root, triangle, point);
        faults += finds < least || finds > most;
    }
    return faults;
}

TEST(worker, the_device_bvh_holds_all_of_every_triangle_and_translucent_ones_once)
{
    for (enum nodes nodes = GRID_NODES; nodes <= EXACT_NODES; nodes++) {
        struct scene *scene = &rig_shell(SLIVERS, nodes)->scene;
        scene->materials[scene->surfaces[0].material].transmission = 0.5f;
        const struct device_bvh *bvh = tree_of(scene, nodes);
        uint32_t lost = 0, miscounted = 0;
        for (uint32_t i = 0; i < scene->triangle_count; i++) {
            uint32_t translucent = scene->triangles[i].surface == 0;
            lost += count_faults(bvh, bvh->summary.root, scene, i, 1, UINT32_MAX);
            miscounted += count_faults(bvh, bvh->summary.translucent_root, scene, i, translucent, translucent);
        }
        CHECK_THAT(lost == 0 && miscounted == 0, "%u places are lost, and %u miscounted", lost, miscounted);
        bool some_split = bvh->leaf_count > 2 * scene->triangle_count;
        CHECK(some_split || nodes == EXACT_NODES);
    }
}

TEST(worker, the_device_bvh_is_the_same_on_any_number_of_threads)
{
    unsigned usual = parallel_threads();
    for (enum nodes nodes = GRID_NODES; nodes <= EXACT_NODES; nodes++) {
        const struct scene *scene = &rig_shell(SLIVERS, nodes)->scene;
        parallel_set_threads(1);
        const struct device_bvh *alone = tree_of(scene, nodes);
        for (unsigned threads = 2; threads <= 8; threads += 3) {
            parallel_set_threads(threads);
            const struct device_bvh *bvh = tree_of(scene, nodes);
            CHECK(bvh->nodes.size == alone->nodes.size
                  && memcmp(bvh->nodes.data, alone->nodes.data, bvh->nodes.size) == 0);
            CHECK(bvh->leaf_count == alone->leaf_count
                  && memcmp(bvh->leaves, alone->leaves, bvh->leaf_count * sizeof *bvh->leaves) == 0);
        }
        parallel_set_threads(usual);
    }
}

/* As in a level of blocks, corners lie on the very planes that the builder splits at. Half the triangles are walls. */
TEST(worker, the_device_bvh_holds_a_scene_whose_corners_are_on_a_lattice)
{
    enum { TRIANGLES = 400 };
    vec3 positions[3 * TRIANGLES];
    struct triangle triangles[TRIANGLES] = {0};
    struct scene scene = {.positions = positions,
                          .vertex_count = 3 * TRIANGLES,
                          .triangles = triangles,
                          .triangle_count = TRIANGLES,
                          .surfaces = &(struct surface){.flags = SURFACE_CASTS},
                          .surface_count = 1,
                          .materials = &(struct material){.transmission = 0},
                          .material_count = 1};
    uint32_t lost = 0;
    for (uint32_t seed = 0; seed < 32; seed++) {
        for (uint32_t i = 0; i < 3 * TRIANGLES; i++) {
            uint32_t bits = hash_pair(hash(seed), i), first = i - i % 3;
            positions[i] = (vec3){i > first && first % 2 ? positions[first].x : bits % 16, bits / 16 % 16, bits >> 28};
            triangles[i / 3].corners[i % 3] = i;
        }
        const struct device_bvh *bvh = tree_of(&scene, GRID_NODES);
        for (uint32_t i = 0; i < TRIANGLES; i++)
            lost += scene_triangle_has_area(&scene, i) && count_faults(bvh, bvh->summary.root, &scene, i, 1, NONE);
    }
    CHECK_THAT(lost == 0, "%u triangles are lost in part", lost);
}
