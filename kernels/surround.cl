/* Finds the surroundings of a wave's texels. */
#include "kernels/stage.h"

/* A child in the tree is known by twice its parent's index, and one more for the second. */
struct child {
    vec3 low, high;
    int32_t link;
};

#ifdef GRID_NODES

/* The grid's margin is many times this rounding. */
INLINE vec3 off_grid(const struct traversal *traversal, uint4 child, uint32_t which)
{
    vec3 place = {grid_bound(child.x, which), grid_bound(child.y, which), grid_bound(child.z, which)};
    return plus_scaled(traversal->summary.grid_origin, minus(place, splat(GRID_START)),
                       1 / traversal->summary.grid_scale);
}

INLINE struct child child_at(const struct traversal *traversal, uint32_t index)
{
    uint4 child = traversal->nodes[index];
    return (struct child){off_grid(traversal, child, LOW_HALF), off_grid(traversal, child, HIGH_HALF), child.w};
}

#else

INLINE struct child child_at(const struct traversal *traversal, uint32_t index)
{
    const GLOBAL float2 *bounds = (const GLOBAL float2 *)(traversal->nodes + 4 * (size_t)(index / 2)) + index % 2;
    return (struct child){{bounds[0].x, bounds[2].x, bounds[4].x},
                          {bounds[0].y, bounds[2].y, bounds[4].y},
                          ((const GLOBAL int32_t *)(traversal->nodes + 4 * (size_t)(index / 2) + 3))[index % 2]};
}

#endif

INLINE bool leaf_is_under(const struct traversal *traversal, int32_t link, struct plate plate)
{
    for (uint32_t slot = leaf_slot(link);; slot++) {
        struct corners corners = leaf_corners(traversal, slot);
        if (!is_clear_of(plate, corners.a, -1) || !is_clear_of(plate, corners.b, -1)
            || !is_clear_of(plate, corners.c, -1))
            return false;
        if (leaf_flags(traversal, slot) & LEAF_LAST)
            return true;
    }
}

INLINE bool is_under(const struct traversal *traversal, struct child child, struct plate plate)
{
    vec3 up = plate.normal;
    vec3 top = {up.x > 0 ? child.high.x : child.low.x, up.y > 0 ? child.high.y : child.low.y,
                up.z > 0 ? child.high.z : child.low.z};
    return is_clear_of(plate, top, -1) || (child.link < LINK_NOWHERE && leaf_is_under(traversal, child.link, plate));
}

/* Children that together hold all that is over a horizon, by rising distance from a point. */
struct roll {
    uint32_t count;
    uint32_t children[MOST_PARTS];
    float gaps[MOST_PARTS]; /* squared */
};

INLINE void enrol(struct roll *roll, uint32_t child, float gap)
{
    uint32_t place = roll->count++;
    for (; place > 0 && roll->gaps[place - 1] > gap; place--)
        roll->children[place] = roll->children[place - 1], roll->gaps[place] = roll->gaps[place - 1];
    roll->children[place] = child, roll->gaps[place] = gap;
}

/* Opens each fork that the point is in, while there is room. The root must be one. */
INLINE void call_roll(const struct traversal *traversal, struct plate plate, vec3 point, struct roll *roll)
{
    uint32_t waiting[MOST_PARTS], count = 2;
    waiting[0] = 2 * traversal->summary.root, waiting[1] = waiting[0] + 1;
    while (count) {
        uint32_t index = waiting[--count];
        struct child child = child_at(traversal, index);
        if (is_under(traversal, child, plate))
            continue;
        vec3 gap = max3(max3(minus(child.low, point), minus(point, child.high)), splat(0));
        if (child.link >= 0 && largest(gap) == 0 && roll->count + count + 2 <= MOST_PARTS) {
            waiting[count++] = 2 * child.link;
            waiting[count++] = 2 * child.link + 1;
        } else {
            enrol(roll, index, dot3(gap, gap));
        }
    }
}

INLINE struct part part_of(struct child child, float extent)
{
    vec3 pad = splat(0x1p-19f * (extent + largest(max3(abs3(child.low), abs3(child.high)))));
    return (struct part){with_w(scaled(plus(child.low, child.high), 0.5f), 0),
                         with_w(plus_scaled(pad, minus(child.high, child.low), 0.5f), 0)};
}

STAGE(surround_texels, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    if (get_global_id(0) >= step.item_count)
        return;
    struct batch_item item = items[get_global_id(0)];
    struct plate plate = {{0, 0, 0}};
    struct spot spot = {.triangle = NONE};
    vec3 middle = splat(0);
    struct roll roll;
    roll.count = 0;
    if (item.fragment_count && tree.root >= 0) {
        spot = texel_spot(fragments + item.first, item.fragment_count, (vec2){0.5f, 0.5f});
        plate = plate_at(&traversal, &world, spot.triangle);
        middle = over_plate(plate, spot.weights);
        call_roll(&traversal, plate, middle, &roll);
    }
    GLOBAL struct surroundings *surroundings = surroundings_of((struct wave)THE_WAVE, get_global_id(0));
    surroundings->plate = plate;
    surroundings->triangle = spot.triangle;
    float extent = surroundings->extent = 2 * largest(abs3(middle));
    surroundings->count = roll.count;
    surroundings->links[MOST_PARTS] = tree.root;
    for (uint32_t i = 0; i < roll.count; i++) {
        struct child child = child_at(&traversal, roll.children[i]);
        surroundings->parts[i] = part_of(child, extent);
        surroundings->links[i] = child.link;
    }
}
