/* Gathers a region's leaves and traces rays in it. Like watertight.h, it is compiled once for each kind of
 * processor. */
#pragma once

#include "common/tracer/watertight.h"

/* The error of a corner's coordinates in a region's frame, as a share of the triangle's size. */
#define REGION_ROUNDING 0x1p-20f

INLINE lanes lanes_choose(lane_mask mask, lanes a, lanes b)
{
    return (lanes)((mask & (lane_mask)a) | (~mask & (lane_mask)b));
}

struct lane_extents {
    lanes low, high;
};

INLINE lanes along_axis(lanes x, lanes y, lanes z, vec3 axis)
{
    return multiply_add(x, broadcast(axis.x), multiply_add(y, broadcast(axis.y), z * axis.z));
}

INLINE struct lane_extents extents_along(const struct corner_lanes arms[3], vec3 axis)
{
    lanes a = along_axis(arms[0].a, arms[1].a, arms[2].a, axis), b = along_axis(arms[0].b, arms[1].b, arms[2].b, axis),
          c = along_axis(arms[0].c, arms[1].c, arms[2].c, axis);
    lanes low = lanes_choose(a < b, a, b), high = lanes_choose(a < b, b, a);
    return (struct lane_extents){lanes_choose(low < c, low, c), lanes_choose(high > c, high, c)};
}

INLINE struct corner_lanes arms_of(const struct triangle8 *leaf8, uint32_t part, uint32_t axis, float origin)
{
    struct corner_lanes at = coordinates_of(leaf8, part, axis * sizeof leaf8->corners[0]);
    return (struct corner_lanes){at.a - origin, at.b - origin, at.c - origin};
}

/* The tops are not padded, so that the surface which a region stands on stays out of it. */
INLINE void store_boxes(const struct triangle8 *leaf8, uint32_t part, const struct oriented_box *bounds,
                        struct leaf_boxes *boxes)
{
    const struct corner_lanes arms[3] = {arms_of(leaf8, part, 0, bounds->origin.x),
                                         arms_of(leaf8, part, 1, bounds->origin.y),
                                         arms_of(leaf8, part, 2, bounds->origin.z)};
    struct lane_extents x = extents_along(arms, bounds->frame.x), y = extents_along(arms, bounds->frame.y),
                        z = extents_along(arms, bounds->frame.z);
    lanes padding = REGION_ROUNDING * (x.high - x.low + y.high - y.low + z.high - z.low);
    ((lanes *)boxes->low[0])[part] = x.low - padding, ((lanes *)boxes->high[0])[part] = x.high + padding;
    ((lanes *)boxes->low[1])[part] = y.low - padding, ((lanes *)boxes->high[1])[part] = y.high + padding;
    ((lanes *)boxes->low[2])[part] = z.low - padding, ((lanes *)boxes->high[2])[part] = z.high;
}

INLINE lane_mask overlaps_on_axis(const struct leaf_boxes *boxes, uint32_t part, int axis, float low, float high)
{
    return (((const lanes *)boxes->high[axis])[part] >= low) & (((const lanes *)boxes->low[axis])[part] <= high);
}

/* Returns a bit for each triangle whose bounds overlap the box. */
INLINE uint32_t lanes_in_box(const struct leaf_boxes *boxes, struct box box)
{
    uint32_t found = 0;
    for (uint32_t part = 0; part < PARTS; part++)
        found |= lane_bits(overlaps_on_axis(boxes, part, 0, box.low.x, box.high.x)
                           & overlaps_on_axis(boxes, part, 1, box.low.y, box.high.y)
                           & overlaps_on_axis(boxes, part, 2, box.low.z, box.high.z))
                 << part * LANE_COUNT;
    return found;
}

/* A spare lane has a triangle that no ray hits, and bounds that no box overlaps. */
INLINE void clear_leaf(struct region *region, uint32_t leaf)
{
    for (uint32_t part = 0; part < PARTS; part++)
        for (int axis = 0; axis < 3; axis++) {
            ((lanes *)region->boxes[leaf].low[axis])[part] = broadcast(INFINITY);
            ((lanes *)region->boxes[leaf].high[axis])[part] = broadcast(-INFINITY);
            for (int corner = 0; corner < 3; corner++)
                ((lanes *)region->leaf8s[leaf].corners[axis][corner])[part] = broadcast(0);
        }
}

INLINE void add_to_region(struct region *region, const struct triangle8 *leaf8, const struct leaf_boxes *boxes,
                          uint32_t slot)
{
    uint32_t from = slot % LARGEST_LEAF, leaf = region->count / LARGEST_LEAF, to = region->count % LARGEST_LEAF;
    if (to == 0)
        clear_leaf(region, leaf);
#pragma GCC unroll 3
    for (int axis = 0; axis < 3; axis++) {
        region->boxes[leaf].low[axis][to] = boxes->low[axis][from];
        region->boxes[leaf].high[axis][to] = boxes->high[axis][from];
#pragma GCC unroll 3
        for (int corner = 0; corner < 3; corner++)
            region->leaf8s[leaf].corners[axis][corner][to] = leaf8->corners[axis][corner][from];
    }
    region->leaf8s[leaf].triangles[to] = leaf8->triangles[from];
    region->slots[region->count++] = slot;
}

static inline bool gather_triangles(const struct triangle8 *leaf8s, const uint32_t *leaves, uint32_t count,
                                    uint32_t limit, struct region *region)
{
    for (const uint32_t *leaf = leaves; leaf < leaves + count; leaf++) {
        struct leaf_boxes boxes;
        for (uint32_t part = 0; part < PARTS; part++)
            store_boxes(&leaf8s[*leaf], part, &region->bounds, &boxes);
        for (uint32_t found = lanes_in_box(&boxes, region->bounds.box); found; found &= found - 1) {
            if (region->count == limit)
                return false;
            add_to_region(region, &leaf8s[*leaf], &boxes, *leaf * LARGEST_LEAF + __builtin_ctz(found));
        }
    }
    return true;
}

static inline uint32_t find_region_leaves(const struct region *region, const struct ray *ray)
{
    const struct oriented_box *bounds = &region->bounds;
    vec3 from = to_frame(&bounds->frame, minus(ray->origin, bounds->origin));
    vec3 to = plus_scaled(from, to_frame(&bounds->frame, ray->direction), ray->t_max);
    struct box box = {min3(from, to), max3(from, to)};
    if (!(largest(max3(minus(bounds->box.low, box.low), minus(box.high, bounds->box.high))) <= 0))
        return NONE;
    uint32_t leaves = 0;
    for (uint32_t i = 0; i * LARGEST_LEAF < region->count; i++)
        leaves |= (uint32_t)(lanes_in_box(&region->boxes[i], box) != 0) << i;
    return leaves;
}
