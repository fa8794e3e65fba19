/* Gathers a region's leaves and traces rays in it. Like watertight.h, it is compiled once for each kind of
 * processor. */
#pragma once

#include "common/tracer/watertight.h"

#define REGION_ROUNDING                                                                          \
    0x1p-20f /* of a corner's coordinates in a region's frame, as a share of the triangle's size \
              */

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

INLINE bool any_overlaps(const struct leaf_boxes *boxes, struct box box)
{
    lane_mask found = {0};
    for (uint32_t part = 0; part < PARTS; part++)
        found |= overlaps_on_axis(boxes, part, 0, box.low.x, box.high.x)
                 & overlaps_on_axis(boxes, part, 1, box.low.y, box.high.y)
                 & overlaps_on_axis(boxes, part, 2, box.low.z, box.high.z);
    return lane_bits(found);
}

/* Embree calls this for each leaf near the region. A radius of 0 ends its search early. */
static inline bool gather_leaf(struct RTCPointQueryFunctionArguments *arguments)
{
    const struct region_gathering *gathering = arguments->userPtr;
    struct region *region = gathering->region;
    if (region->count > gathering->limit)
        return false;
    for (uint32_t part = 0; part < PARTS; part++)
        store_boxes(&gathering->leaf8s[arguments->primID], part, &region->bounds, &region->boxes[region->count]);
    region->leaves[region->count] = arguments->primID;
    region->count += any_overlaps(&region->boxes[region->count], region->bounds.box);
    if (region->count <= gathering->limit)
        return false;
    arguments->query->radius = 0;
    return true;
}

static inline uint32_t find_region_leaves(const struct region *region, const struct ray *ray, uint32_t *leaves)
{
    const struct oriented_box *bounds = &region->bounds;
    vec3 from = to_frame(&bounds->frame, minus(ray->origin, bounds->origin));
    vec3 to = plus_scaled(from, to_frame(&bounds->frame, ray->direction), ray->t_max);
    struct box box = {min3(from, to), max3(from, to)};
    if (!(largest(max3(minus(bounds->box.low, box.low), minus(box.high, bounds->box.high))) <= 0))
        return NONE;
    uint32_t count = 0;
    for (uint32_t i = 0; i < region->count; i++) {
        leaves[count] = region->leaves[i];
        count += any_overlaps(&region->boxes[i], box);
    }
    return count;
}
