/* Watertight traversal on an OpenCL device, a step at a time, so that a lane can take a new ray between any two. */
#pragma once

#include "kernels/coplanar.h"
#include "kernels/occluders.h"
#include "kernels/passage.h"
#include "kernels/surroundings.h"
#include "kernels/swatch.h"
#include "kernels/tree.h"

struct traversal {
    const GLOBAL uint4 *nodes; /* of grid children with GRID_NODES, else exact */
    const GLOBAL float4 *leaves;
    struct tree_summary summary;
    const GLOBAL struct surroundings *surroundings; /* of the texel that a path starts from, or NULL */
};

/* LINK_NOWHERE lies at the bottom. The builder makes no tree deeper than TREE_DEPTH. */
enum { STACK_DEPTH = 1 + MOST_PARTS + TREE_DEPTH };

enum goal { GOAL_CLOSEST, GOAL_ANY, GOAL_TINT };

struct walk {
    struct ray ray; /* its reach shrinks to TIE_WINDOW beyond the closest hit */
    vec3 right, up; /* at right angles to it */
    vec3 rate;      /* a plane is crossed at its coordinate * rate + lag */
#ifdef GRID_NODES
    vec3 lag;
    uint3 near_half; /* for grid_bound */
#else
    vec3 low_lag, high_lag;
#endif
    int32_t at;
    uint32_t depth;
    uint32_t slot; /* of the leaf triangle that stopped the ray, or NONE */
    vec2 weights;
    bool tinted;
};

#if defined(GRID_NODES) && defined(NVIDIA_PTX)

enum { LOW_HALF = 1 << GRID_SHIFT, HIGH_HALF = LOW_HALF << 8 };

/* A dot product picks the half and shifts it, and does so on the multipliers: the other units are the busier. */
INLINE float grid_bound(uint32_t pair, uint32_t which)
{
    uint32_t bits;
    asm("dp2a.lo.u32.u32 %0, %1, %2, %3;" : "=r"(bits) : "r"(pair), "r"(which), "r"(GRID_START_BITS));
    return as_float(bits);
}

#else

enum { LOW_HALF = 0, HIGH_HALF = 16 };

INLINE float grid_bound(uint32_t pair, uint32_t which)
{
    return as_float(GRID_START_BITS | (pair >> which & 0xffff) << GRID_SHIFT);
}

#endif

INLINE struct walk walk_begin(const struct traversal *traversal, struct ray ray, int32_t root, int32_t *stack)
{
    struct frame frame = frame_about(ray.direction);
    struct walk walk = {.ray = ray, .right = frame.x, .up = frame.y, .at = root, .depth = 1, .slot = NONE};
    stack[0] = LINK_NOWHERE;
    walk.rate = safe_inverse3(ray.direction);
#ifdef GRID_NODES
    float scale = traversal->summary.grid_scale;
    walk.rate = scaled(walk.rate, 1 / scale);
    walk.lag =
        product(plus_scaled(splat(-GRID_START), minus(traversal->summary.grid_origin, ray.origin), scale), walk.rate);
    walk.near_half = (uint3)(walk.rate.x < 0 ? HIGH_HALF : LOW_HALF, walk.rate.y < 0 ? HIGH_HALF : LOW_HALF,
                             walk.rate.z < 0 ? HIGH_HALF : LOW_HALF);
#else
    /* Boxes are padded for the rounding that their own coordinates cause; this is for the origin's. */
    vec3 pad = splat(0x1p-20f * largest(abs3(ray.origin))), back = scaled(ray.origin, -1);
    walk.low_lag = product(minus(back, pad), walk.rate);
    walk.high_lag = product(plus(back, pad), walk.rate);
#endif
    return walk;
}

/* Distances are compared by their bits, since some devices take the greatest of three integers in one step. That
 * keeps their order, but among the negative ones, which all lie behind the ray. */
INLINE int2 cross_planes(float2 planes, float rate, float lag)
{
    return as_int2(fma(planes, (float2)rate, (float2)lag));
}

/* Where the ray enters and leaves each child's box, and the links to them. */
struct crossing {
    int2 enter, leave, links;
};

#ifdef GRID_NODES

INLINE int2 grid_planes(uint32_t first, uint32_t second, uint32_t which, float rate, float lag)
{
    return cross_planes((float2)(grid_bound(first, which), grid_bound(second, which)), rate, lag);
}

INLINE struct crossing cross_node(const struct traversal *traversal, const struct walk *walk)
{
    const GLOBAL uint4 *node = traversal->nodes + 2 * (size_t)(uint32_t)walk->at;
    uint4 a = node[0], b = node[1];
    uint3 near = walk->near_half, far = near ^ (uint32_t)(LOW_HALF ^ HIGH_HALF);
    vec3 rate = walk->rate, lag = walk->lag;
    return (struct crossing){
        max(max(grid_planes(a.x, b.x, near.x, rate.x, lag.x), grid_planes(a.y, b.y, near.y, rate.y, lag.y)),
            grid_planes(a.z, b.z, near.z, rate.z, lag.z)),
        min(min(grid_planes(a.x, b.x, far.x, rate.x, lag.x), grid_planes(a.y, b.y, far.y, rate.y, lag.y)),
            grid_planes(a.z, b.z, far.z, rate.z, lag.z)),
        (int2)(a.w, b.w)};
}

#else

INLINE struct crossing cross_node(const struct traversal *traversal, const struct walk *walk)
{
    const GLOBAL uint4 *node = traversal->nodes + 4 * (size_t)(uint32_t)walk->at;
    float4 x = as_float4(node[0]), y = as_float4(node[1]), z = as_float4(node[2]);
    int2 x0 = cross_planes(x.even, walk->rate.x, walk->low_lag.x),
         x1 = cross_planes(x.odd, walk->rate.x, walk->high_lag.x);
    int2 y0 = cross_planes(y.even, walk->rate.y, walk->low_lag.y),
         y1 = cross_planes(y.odd, walk->rate.y, walk->high_lag.y);
    int2 z0 = cross_planes(z.even, walk->rate.z, walk->low_lag.z),
         z1 = cross_planes(z.odd, walk->rate.z, walk->high_lag.z);
    return (struct crossing){max(max(min(x0, x1), min(y0, y1)), min(z0, z1)),
                             min(min(max(x0, x1), max(y0, y1)), max(z0, z1)), as_int2(node[3].xy)};
}

#endif

INLINE int32_t pop(struct walk *walk, const int32_t *stack)
{
    return stack[--walk->depth];
}

/* Sends a walk that has just begun through those parts alone, the nearest first. */
INLINE void walk_through(struct walk *walk, int32_t *stack, const GLOBAL struct surroundings *surroundings,
                         uint32_t parts)
{
    for (uint32_t part; parts; parts -= 1u << part) {
        part = 31 - clz(parts);
        stack[walk->depth++] = surroundings->links[part];
    }
    walk->at = pop(walk, stack);
}

INLINE void visit_node(const struct traversal *traversal, struct walk *walk, int32_t *stack, enum goal goal)
{
    struct crossing crossing = cross_node(traversal, walk);
    int2 enter = max(crossing.enter, 0), leave = min(crossing.leave, as_int(walk->ray.reach));
    bool first = enter.x <= leave.x, second = enter.y <= leave.y;
    /* Any hit will do for a shadow ray, and the box that it runs through for longer is the likelier to hold one. */
    float2 inside = as_float2(leave) - as_float2(enter);
    bool second_sooner = goal == GOAL_ANY ? inside.y > inside.x : enter.y < enter.x;
    bool swapped = !first || (second && second_sooner);
    walk->at = swapped ? crossing.links.y : crossing.links.x;
    if (first && second)
        stack[walk->depth++] = swapped ? crossing.links.x : crossing.links.y;
    if (!first && !second)
        walk->at = pop(walk, stack);
}

INLINE vec3 from_float4(float4 value)
{
    return (vec3){value.x, value.y, value.z};
}

INLINE struct corners leaf_corners(const struct traversal *traversal, uint32_t slot)
{
    const GLOBAL float4 *leaf = traversal->leaves + 3 * (size_t)slot;
    return (struct corners){from_float4(leaf[0]), from_float4(leaf[1]), from_float4(leaf[2])};
}

INLINE uint32_t leaf_triangle(const struct traversal *traversal, uint32_t slot)
{
    return as_uint(traversal->leaves[3 * (size_t)slot].w);
}

INLINE uint32_t leaf_flags(const struct traversal *traversal, uint32_t slot)
{
    return as_uint(traversal->leaves[3 * (size_t)slot + 1].w);
}

/* As seen along the ray. Spelt out, so that a vertex comes out alike in each triangle that shares it. */
INLINE float2 project(const struct walk *walk, vec3 vertex)
{
    vec3 v = minus(vertex, walk->ray.origin);
    return (float2)(fma(v.x, walk->right.x, fma(v.y, walk->right.y, v.z * walk->right.z)),
                    fma(v.x, walk->up.x, fma(v.y, walk->up.y, v.z * walk->up.z)));
}

/* After Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection", with a rotation for their shear. The two
 * products of an edge are compared, never subtracted, so no compiler can fuse them unevenly: neighbours agree. */
INLINE bool meets_triangle(const struct walk *walk, struct corners corners, float *distance, vec2 *weights)
{
    float2 a = project(walk, corners.a), b = project(walk, corners.b), c = project(walk, corners.c);
    float3 left = (float3)(b.x * c.y, c.x * a.y, a.x * b.y), right = (float3)(b.y * c.x, c.y * a.x, a.y * b.x);
    bool under = (left.x < right.x) | (left.y < right.y) | (left.z < right.z);
    bool over = (left.x > right.x) | (left.y > right.y) | (left.z > right.z);
    if (under == over)
        return false;
    vec3 face = face_vector(corners);
    float3 areas = fabs(left - right);
    float whole = native_recip(areas.x + areas.y + areas.z);
    *distance = native_divide(dot3(face, minus(corners.a, walk->ray.origin)), dot3(face, walk->ray.direction));
    *weights = (vec2){areas.y * whole, areas.z * whole};
    return *distance > 0 && *distance < walk->ray.reach;
}

/* Of the closest hit so far. */
INLINE float hit_distance(const struct walk *walk)
{
    return stepped(walk->ray.reach, -TIE_WINDOW);
}

/* For a hit within the walk's reach. */
INLINE bool is_closest(const struct traversal *traversal, const struct world *world, const struct walk *walk,
                       uint32_t slot, float distance)
{
    if (distance <= stepped(hit_distance(walk), -TIE_WINDOW) || walk->slot == NONE)
        return true;
    return wins_tie(&world->scene, walk->ray.direction,
                    (struct candidate_hit){leaf_triangle(traversal, slot), distance},
                    (struct candidate_hit){leaf_triangle(traversal, walk->slot), hit_distance(walk)});
}

INLINE void visit_leaf(const struct traversal *traversal, const struct world *world, struct walk *walk,
                       const int32_t *stack, enum goal goal)
{
    uint32_t slot = leaf_slot(walk->at), flags = leaf_flags(traversal, slot);
    float distance;
    vec2 weights;
    bool stopped = meets_triangle(walk, leaf_corners(traversal, slot), &distance, &weights);
    walk->at = flags & LEAF_LAST ? pop(walk, stack) : walk->at - 1;
    if (stopped && goal != GOAL_TINT && world_has(world, FEATURE_PASSABLE) && flags & LEAF_PASSABLE) {
        uint32_t triangle = leaf_triangle(traversal, slot);
        enum passage passage = passage_through(&world->scene, triangle, coat_of_hit(world, triangle, weights),
                                               walk->ray.key, walk->ray.passed_group, goal == GOAL_ANY);
        walk->tinted |= world_has(world, FEATURE_TRANSLUCENT) && passage == PASSAGE_TINTED;
        stopped = passage == PASSAGE_STOPPED;
    }
    if (!stopped || (goal == GOAL_CLOSEST && !is_closest(traversal, world, walk, slot, distance)))
        return;
    walk->slot = slot;
    walk->weights = weights;
    if (goal == GOAL_CLOSEST)
        walk->ray.reach = stepped(distance, TIE_WINDOW);
    if (goal == GOAL_ANY)
        walk->at = LINK_NOWHERE;
}

/* The colour of what is translucent along a ray, but for the triangle `excepted`. */
INLINE vec3 trace_tint(const struct traversal *traversal, const struct world *world, struct ray ray, uint32_t excepted,
                       bool shadow)
{
    int32_t stack[STACK_DEPTH];
    struct tint tint = {0, 0, 0};
    struct walk walk = walk_begin(traversal, ray, traversal->summary.translucent_root, stack);
    while (walk.at != LINK_NOWHERE) {
        walk.slot = NONE;
        if (walk.at >= 0)
            visit_node(traversal, &walk, stack, GOAL_TINT);
        else
            visit_leaf(traversal, world, &walk, stack, GOAL_TINT);
        if (walk.slot != NONE && leaf_triangle(traversal, walk.slot) != excepted)
            tint = tint_by(tint, &world->scene, leaf_triangle(traversal, walk.slot), walk.weights, ray.passed_group,
                           shadow);
    }
    return tint_colour(tint);
}

INLINE struct plate plate_at(const struct traversal *traversal, const struct world *world, uint32_t triangle)
{
    if (traversal->surroundings && traversal->surroundings->triangle == triangle)
        return traversal->surroundings->plate;
    return plate_of(triangle_corners(&world->scene, world->scene.triangles[triangle]));
}

INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *blocker, uint32_t *steps)
{
    int32_t stack[STACK_DEPTH];
    struct walk walk = walk_begin(traversal, ray, traversal->summary.root, stack);
    if (traversal->surroundings) {
        walk_through(&walk, stack, traversal->surroundings, parts_crossed(traversal->surroundings, ray));
        *steps += traversal->surroundings->count / 2;
    }
    while (walk.at != LINK_NOWHERE) {
        for (; walk.at >= 0; ++*steps)
            visit_node(traversal, &walk, stack, GOAL_ANY);
        for (; walk.at < LINK_NOWHERE; ++*steps)
            visit_leaf(traversal, world, &walk, stack, GOAL_ANY);
    }
    if (walk.slot == NONE)
        return walk.tinted ? trace_tint(traversal, world, ray, NONE, true) : splat(1);
    if (blocker && !(leaf_flags(traversal, walk.slot) & LEAF_PASSABLE))
        *blocker = leaf_triangle(traversal, walk.slot);
    return splat(0);
}
