/* Finds the BVH entry points of each of a wave's texels. */
#include "kernels/opencl/wavefront.h"

/* One child of a node. Its index is twice its parent's, plus one for the second child. */
struct bvh_child {
    vec3 low, high;
    int32_t link;
};

#ifdef GRID_NODES

/* The margin that quantising added to each box is many times the rounding here. */
INLINE vec3 dequantise(const struct traversal *traversal, uint4 child, uint32_t which)
{
    vec3 place = {grid_bound(child.x, which), grid_bound(child.y, which), grid_bound(child.z, which)};
    return plus_scaled(traversal->summary.grid_origin, minus(place, splat(GRID_START)),
                       1 / traversal->summary.grid_scale);
}

INLINE struct bvh_child child_at(const struct traversal *traversal, uint32_t index)
{
    uint4 child = traversal->nodes[index];
    return (struct bvh_child){dequantise(traversal, child, LOW_HALF), dequantise(traversal, child, HIGH_HALF), child.w};
}

#else

INLINE struct bvh_child child_at(const struct traversal *traversal, uint32_t index)
{
    const GLOBAL float2 *bounds = (const GLOBAL float2 *)(traversal->nodes + 4 * (size_t)(index / 2)) + index % 2;
    return (struct bvh_child){{bounds[0].x, bounds[2].x, bounds[4].x},
                              {bounds[0].y, bounds[2].y, bounds[4].y},
                              ((const GLOBAL int32_t *)(traversal->nodes + 4 * (size_t)(index / 2) + 3))[index % 2]};
}

#endif

INLINE bool leaf_is_below_horizon(const struct traversal *traversal, int32_t link, struct spawn_triangle spawn)
{
    if (MAY_HAVE_INSTANCES && leaf_flags(traversal, leaf_slot(link)) & LEAF_INSTANCE)
        return false;
    for (uint32_t slot = leaf_slot(link);; slot++) {
        struct corners corners = leaf_corners(traversal, slot);
        if (!is_clear_of(spawn, corners.a, -1) || !is_clear_of(spawn, corners.b, -1)
            || !is_clear_of(spawn, corners.c, -1))
            return false;
        if (leaf_flags(traversal, slot) & LEAF_LAST)
            return true;
    }
}

INLINE bool is_below_horizon(const struct traversal *traversal, struct bvh_child child, struct spawn_triangle spawn)
{
    vec3 up = spawn.normal;
    vec3 top = {up.x > 0 ? child.high.x : child.low.x, up.y > 0 ? child.high.y : child.low.y,
                up.z > 0 ? child.high.z : child.low.z};
    return is_clear_of(spawn, top, -1)
           || (child.link < LINK_NOWHERE && leaf_is_below_horizon(traversal, child.link, spawn));
}

/* Children that together hold all that is above a horizon, sorted by their distance from a point. */
struct entry_list {
    uint32_t count;
    uint32_t children[MOST_ENTRY_POINTS];
    float distances_squared[MOST_ENTRY_POINTS];
};

INLINE void insert_by_distance(struct entry_list *list, uint32_t child, float distance_squared)
{
    uint32_t place = list->count++;
    for (; place > 0 && list->distances_squared[place - 1] > distance_squared; place--)
        list->children[place] = list->children[place - 1],
        list->distances_squared[place] = list->distances_squared[place - 1];
    list->children[place] = child, list->distances_squared[place] = distance_squared;
}

/* Replaces each interior node that contains the point by its children, while the list has room. The root must be an
 * interior node. */
INLINE void collect_entry_points(const struct traversal *traversal, struct spawn_triangle spawn, vec3 point,
                                 struct entry_list *list)
{
    uint32_t waiting[MOST_ENTRY_POINTS], count = 2;
    waiting[0] = 2 * traversal->summary.root, waiting[1] = waiting[0] + 1;
    while (count) {
        uint32_t index = waiting[--count];
        struct bvh_child child = child_at(traversal, index);
        if (is_below_horizon(traversal, child, spawn))
            continue;
        vec3 gap = max3(max3(minus(child.low, point), minus(point, child.high)), splat(0));
        if (child.link >= 0 && largest(gap) == 0 && list->count + count + 2 <= MOST_ENTRY_POINTS) {
            waiting[count++] = 2 * child.link;
            waiting[count++] = 2 * child.link + 1;
        } else {
            insert_by_distance(list, index, dot3(gap, gap));
        }
    }
}

INLINE struct entry_box entry_box_of(struct bvh_child child, float extent)
{
    vec3 pad = splat(0x1p-19f * (extent + largest(max3(abs3(child.low), abs3(child.high)))));
    return (struct entry_box){with_w(scaled(plus(child.low, child.high), 0.5f), 0),
                              with_w(plus_scaled(pad, minus(child.high, child.low), 0.5f), 0)};
}

#if !SOME_KERNELS || WITH_find_entry_points
KERNEL(find_entry_points, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    if (get_global_id(0) >= launch.item_count)
        return;
    struct batch_item item = items[get_global_id(0)];
    struct spawn_triangle spawn = {{0, 0, 0}};
    struct surface_point location = {.triangle = NONE};
    vec3 middle = splat(0);
    struct entry_list list;
    list.count = 0;
    if (item.fragment_count && bvh.root >= 0) {
        location = sample_texel(fragments + item.first, item.fragment_count, (vec2){0.5f, 0.5f});
        spawn = spawn_triangle_at(&traversal, &world, location.triangle);
        middle = spawn_above(spawn, location.barycentrics);
        collect_entry_points(&traversal, spawn, middle, &list);
    }
    GLOBAL struct bvh_entry_points *entry_points = entry_points_of((struct wave)KERNEL_WAVE, get_global_id(0));
    entry_points->spawn = spawn;
    entry_points->triangle = location.triangle;
    float extent = entry_points->extent = 2 * largest(abs3(middle));
    entry_points->count = list.count;
    entry_points->links[MOST_ENTRY_POINTS] = bvh.root;
    for (uint32_t i = 0; i < list.count; i++) {
        struct bvh_child child = child_at(&traversal, list.children[i]);
        entry_points->boxes[i] = entry_box_of(child, extent);
        entry_points->links[i] = child.link;
    }
}
#endif
