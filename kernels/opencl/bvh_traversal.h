/* BVH traversal on an OpenCL device, with a stack and watertight ray-triangle tests. It advances by one node or
 * triangle at a time (traverse_node, traverse_leaf), so that a lane can take a new ray between any two steps.
 * Entering an instance and leaving it are steps through leaves too. In between, the boxes are tested in the prototype's
 * space and the triangles in world space. A scene with instances has exact nodes.
 * trace_shadow_ray, at the end, is the plain loop over those steps. The loop for queued rays is in trace.cl. */
#pragma once

#include "kernels/any_hit.h"
#include "kernels/coplanar.h"
#include "kernels/occluders.h"
#include "kernels/opencl/bvh.h"
#include "kernels/opencl/bvh_entry_points.h"
#include "kernels/shading_record.h"

struct traversal {
    const GLOBAL uint4 *nodes;   /* pairs of struct grid_child with GRID_NODES, else struct exact_node */
    const GLOBAL float4 *leaves; /* struct leaf_triangle */
    struct bvh_summary summary;
    const GLOBAL struct bvh_entry_points *entry_points; /* of the texel that a path starts from, or NULL */
};

/* The stack holds LINK_NOWHERE at its bottom, then the entry points, then one link for each level. The builder makes no
 * BVH deeper than BVH_MAX_DEPTH, so it cannot overflow. Instances add a node at the root, the link that leaves an
 * instance, and the levels of a prototype's BVH. */
enum { STACK_DEPTH = 1 + MOST_ENTRY_POINTS + BVH_MAX_DEPTH + (MAY_HAVE_INSTANCES ? 2 + BVH_MAX_DEPTH : 0) };

enum ray_query { QUERY_CLOSEST_HIT, QUERY_ANY_HIT, QUERY_TRANSMITTANCE };

/* One ray's progress through the BVH. */
struct bvh_state {
    struct ray ray;         /* Its t_max shrinks to TIE_WINDOW beyond the closest hit. */
    vec3 right, up;         /* unit axes at right angles to the ray */
    vec3 inverse_direction; /* A plane is crossed at t = its coordinate * inverse_direction + t_offset. */
#ifdef GRID_NODES
    vec3 t_offset;
    uint3 near_half; /* for each axis, which half of a pair of bounds the ray reaches first */
#else
    vec3 low_t_offset, high_t_offset;
#endif
    int32_t link;               /* to visit next; LINK_NOWHERE once the ray is done */
    uint32_t depth;             /* of the stack */
    uint32_t slot;              /* of the leaf triangle that stopped the ray, or NONE */
    uint32_t instance, entered; /* that triangle's instance, and the one that is being traversed; or NONE */
    vec2 barycentrics;
    bool attenuated; /* whether the ray has passed through something translucent */
};

#if defined(GRID_NODES) && defined(NVIDIA_PTX)

enum { LOW_HALF = 1 << GRID_SHIFT, HIGH_HALF = LOW_HALF << 8 };

/* Unpacks one bound of a pair. An integer dot product selects and shifts the half in one instruction, and runs on the
 * multipliers, which traversal leaves less busy than the other units. */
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

/* Sets up the slab tests for a ray in the space of the boxes. */
INLINE void aim_at_boxes(const struct traversal *traversal, struct bvh_state *state, vec3 origin, vec3 direction)
{
    state->inverse_direction = safe_inverse3(direction);
#ifdef GRID_NODES
    float scale = traversal->summary.grid_scale;
    state->inverse_direction = scaled(state->inverse_direction, 1 / scale);
    state->t_offset = product(plus_scaled(splat(-GRID_START), minus(traversal->summary.grid_origin, origin), scale),
                              state->inverse_direction);
    state->near_half = (uint3)(state->inverse_direction.x < 0 ? HIGH_HALF : LOW_HALF,
                               state->inverse_direction.y < 0 ? HIGH_HALF : LOW_HALF,
                               state->inverse_direction.z < 0 ? HIGH_HALF : LOW_HALF);
#else
    /* The builder pads boxes for the rounding of their own coordinates. This pads them for that of the origin. */
    vec3 pad = splat(0x1p-20f * largest(abs3(origin))), back = scaled(origin, -1);
    state->low_t_offset = product(minus(back, pad), state->inverse_direction);
    state->high_t_offset = product(plus(back, pad), state->inverse_direction);
#endif
}

INLINE struct bvh_state traversal_begin(const struct traversal *traversal, struct ray ray, int32_t root, int32_t *stack)
{
    struct frame frame = frame_about(ray.direction);
    struct bvh_state state = {.ray = ray,
                              .right = frame.x,
                              .up = frame.y,
                              .link = root,
                              .depth = 1,
                              .slot = NONE,
                              .instance = NONE,
                              .entered = NONE};
    stack[0] = LINK_NOWHERE;
    aim_at_boxes(traversal, &state, ray.origin, ray.direction);
    return state;
}

/* Returns the distances to two slab planes as the bits of floats, since some devices take the greatest of three
 * integers in one instruction. The bits keep the order of all but negative distances, and those lie behind the ray. */
INLINE int2 plane_distances(float2 planes, float inverse_direction, float t_offset)
{
    return as_int2(fma(planes, (float2)inverse_direction, (float2)t_offset));
}

/* Where the ray enters and leaves each child's box, and the links to them. */
struct child_intervals {
    int2 enter, leave, links;
};

#ifdef GRID_NODES

INLINE int2 grid_planes(uint32_t first, uint32_t second, uint32_t which, float inverse_direction, float t_offset)
{
    return plane_distances((float2)(grid_bound(first, which), grid_bound(second, which)), inverse_direction, t_offset);
}

INLINE struct child_intervals intersect_child_boxes(const struct traversal *traversal, const struct bvh_state *state)
{
    const GLOBAL uint4 *node = traversal->nodes + 2 * (size_t)(uint32_t)state->link;
    uint4 a = node[0], b = node[1];
    uint3 near = state->near_half, far = near ^ (uint32_t)(LOW_HALF ^ HIGH_HALF);
    vec3 inverse_direction = state->inverse_direction, t_offset = state->t_offset;
    return (struct child_intervals){max(max(grid_planes(a.x, b.x, near.x, inverse_direction.x, t_offset.x),
                                            grid_planes(a.y, b.y, near.y, inverse_direction.y, t_offset.y)),
                                        grid_planes(a.z, b.z, near.z, inverse_direction.z, t_offset.z)),
                                    min(min(grid_planes(a.x, b.x, far.x, inverse_direction.x, t_offset.x),
                                            grid_planes(a.y, b.y, far.y, inverse_direction.y, t_offset.y)),
                                        grid_planes(a.z, b.z, far.z, inverse_direction.z, t_offset.z)),
                                    (int2)(a.w, b.w)};
}

#else

INLINE struct child_intervals intersect_child_boxes(const struct traversal *traversal, const struct bvh_state *state)
{
    const GLOBAL uint4 *node = traversal->nodes + 4 * (size_t)(uint32_t)state->link;
    float4 x = as_float4(node[0]), y = as_float4(node[1]), z = as_float4(node[2]);
    int2 x0 = plane_distances(x.even, state->inverse_direction.x, state->low_t_offset.x),
         x1 = plane_distances(x.odd, state->inverse_direction.x, state->high_t_offset.x);
    int2 y0 = plane_distances(y.even, state->inverse_direction.y, state->low_t_offset.y),
         y1 = plane_distances(y.odd, state->inverse_direction.y, state->high_t_offset.y);
    int2 z0 = plane_distances(z.even, state->inverse_direction.z, state->low_t_offset.z),
         z1 = plane_distances(z.odd, state->inverse_direction.z, state->high_t_offset.z);
    return (struct child_intervals){max(max(min(x0, x1), min(y0, y1)), min(z0, z1)),
                                    min(min(max(x0, x1), max(y0, y1)), max(z0, z1)), as_int2(node[3].xy)};
}

#endif

INLINE int32_t pop(struct bvh_state *state, const int32_t *stack)
{
    return stack[--state->depth];
}

/* Makes a traversal that has just begun visit only the entry points in `mask`, the nearest first. */
INLINE void traversal_enter_at(struct bvh_state *state, int32_t *stack,
                               const GLOBAL struct bvh_entry_points *entry_points, uint32_t mask)
{
    for (uint32_t index; mask; mask -= 1u << index) {
        index = 31 - clz(mask);
        stack[state->depth++] = entry_points->links[index];
    }
    state->link = pop(state, stack);
}

/* Goes down to one child that the ray enters, and pushes the other if it enters both. */
INLINE void traverse_node(const struct traversal *traversal, struct bvh_state *state, int32_t *stack,
                          enum ray_query query)
{
    struct child_intervals intervals = intersect_child_boxes(traversal, state);
    int2 enter = max(intervals.enter, 0), leave = min(intervals.leave, as_int(state->ray.t_max));
    bool first = enter.x <= leave.x, second = enter.y <= leave.y;
    /* Any hit will do for a shadow ray, and the box that it runs through for longer is the likelier to hold one. */
    float2 inside = as_float2(leave) - as_float2(enter);
    bool second_sooner = query == QUERY_ANY_HIT ? inside.y > inside.x : enter.y < enter.x;
    bool swapped = !first || (second && second_sooner);
    state->link = swapped ? intervals.links.y : intervals.links.x;
    if (first && second)
        stack[state->depth++] = swapped ? intervals.links.x : intervals.links.y;
    if (!first && !second)
        state->link = pop(state, stack);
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

INLINE triangle_id leaf_triangle_in(const struct traversal *traversal, uint32_t instance, uint32_t slot)
{
    return triangle_id_of(instance, leaf_triangle(traversal, slot));
}

INLINE struct corners leaf_corners_in(const struct traversal *traversal, const struct world *world, uint32_t instance,
                                      uint32_t slot)
{
    struct corners corners = leaf_corners(traversal, slot);
    return MAY_HAVE_INSTANCES && instance != NONE ? instance_corners(world->scene.instances + instance, corners)
                                                  : corners;
}

/* Projects a vertex along the ray. The fused operations are explicit, so that a vertex rounds the same way in each
 * triangle that shares it. */
INLINE float2 project(const struct bvh_state *state, vec3 vertex)
{
    vec3 v = minus(vertex, state->ray.origin);
    return (float2)(fma(v.x, state->right.x, fma(v.y, state->right.y, v.z * state->right.z)),
                    fma(v.x, state->up.x, fma(v.y, state->up.y, v.z * state->up.z)));
}

/* After Woop, Benthin and Wald 2013, "Watertight Ray/Triangle Intersection", with a rotation in place of their shear.
 * The two products of an edge function are compared and never subtracted, so a compiler cannot fuse just one of them.
 * Triangles that share an edge therefore agree about which side of it the ray passes. */
INLINE bool intersect_triangle(const struct bvh_state *state, struct corners corners, float *distance,
                               vec2 *barycentrics)
{
    float2 a = project(state, corners.a), b = project(state, corners.b), c = project(state, corners.c);
    float3 left = (float3)(b.x * c.y, c.x * a.y, a.x * b.y), right = (float3)(b.y * c.x, c.y * a.x, a.y * b.x);
    bool under = (left.x < right.x) | (left.y < right.y) | (left.z < right.z);
    bool over = (left.x > right.x) | (left.y > right.y) | (left.z > right.z);
    if (under == over)
        return false;
    vec3 face = face_vector(corners);
    float3 areas = fabs(left - right);
    float whole = native_recip(areas.x + areas.y + areas.z);
    *distance = native_divide(dot3(face, minus(corners.a, state->ray.origin)), dot3(face, state->ray.direction));
    *barycentrics = (vec2){areas.y * whole, areas.z * whole};
    return *distance > 0 && *distance < state->ray.t_max;
}

/* The distance to the closest hit so far. */
INLINE float hit_distance(const struct bvh_state *state)
{
    return stepped(state->ray.t_max, -TIE_WINDOW);
}

INLINE struct candidate_hit candidate_in(const struct traversal *traversal, const struct world *world,
                                         triangle_id triangle, uint32_t slot, float distance)
{
    if (is_instanced(triangle))
        return candidate_of(&world->scene, triangle, distance);
    return (struct candidate_hit){triangle,
                                  distance,
                                  normalised(face_vector(leaf_corners(traversal, slot))),
                                  {traversal->leaves[3 * (size_t)slot + 2].w}};
}

/* Whether a hit that is nearer than t_max replaces the closest so far. Within TIE_WINDOW, wins_tie decides. With
 * spatial splits, a ray can hit the same triangle twice. */
INLINE bool is_closest(const struct traversal *traversal, const struct world *world, const struct bvh_state *state,
                       uint32_t slot, float distance)
{
    if (distance <= stepped(hit_distance(state), -TIE_WINDOW) || state->slot == NONE)
        return true;
    triangle_id found = leaf_triangle_in(traversal, state->entered, slot),
                best = leaf_triangle_in(traversal, state->instance, state->slot);
    return found != best
           && wins_tie(state->ray.direction, candidate_in(traversal, world, found, slot, distance),
                       candidate_in(traversal, world, best, state->slot, hit_distance(state)));
}

/* Enters the instance in a slot, or leaves the one that the ray is in. The direction is not normalised in between, so
 * distances stay the same. */
INLINE void change_space(const struct traversal *traversal, const struct world *world, struct bvh_state *state,
                         int32_t *stack, uint32_t slot)
{
    vec3 origin = state->ray.origin, direction = state->ray.direction;
    state->entered = leaf_triangle(traversal, slot);
    if (state->entered == NONE) {
        state->link = pop(state, stack);
    } else {
        origin = point_in_prototype(world->scene.instances + state->entered, origin);
        direction = direction_in_prototype(world->scene.instances + state->entered, direction);
        stack[state->depth++] = link_to_leaf(LEAVING_SLOT);
        state->link = as_int(traversal->leaves[3 * (size_t)slot + 2].w);
    }
    aim_at_boxes(traversal, state, origin, direction);
}

/* Tests one triangle of a leaf, with the any-hit test if it is passable, and moves on to the next. */
INLINE void traverse_leaf(const struct traversal *traversal, const struct world *world, struct bvh_state *state,
                          int32_t *stack, enum ray_query query)
{
    uint32_t slot = leaf_slot(state->link), flags = leaf_flags(traversal, slot);
    if (MAY_HAVE_INSTANCES && flags & LEAF_INSTANCE) {
        change_space(traversal, world, state, stack, slot);
        return;
    }
    float distance;
    vec2 barycentrics;
    bool stopped =
        intersect_triangle(state, leaf_corners_in(traversal, world, state->entered, slot), &distance, &barycentrics);
    state->link = flags & LEAF_LAST ? pop(state, stack) : state->link - 1;
    if (stopped && query != QUERY_TRANSMITTANCE && world_has(world, FEATURE_PASSABLE) && flags & LEAF_PASSABLE) {
        triangle_id triangle = leaf_triangle_in(traversal, state->entered, slot);
        enum any_hit outcome = any_hit_test(&world->scene, triangle, interaction_of_hit(world, triangle, barycentrics),
                                            state->ray.alpha_seed, state->ray.passed_group, query == QUERY_ANY_HIT);
        state->attenuated |= world_has(world, FEATURE_TRANSLUCENT) && outcome == ANY_HIT_ATTENUATE;
        stopped = outcome == ANY_HIT_ACCEPT;
    }
    if (!stopped || (query == QUERY_CLOSEST_HIT && !is_closest(traversal, world, state, slot, distance)))
        return;
    state->slot = slot, state->instance = state->entered;
    state->barycentrics = barycentrics;
    if (query == QUERY_CLOSEST_HIT)
        state->ray.t_max = stepped(distance, TIE_WINDOW);
    if (query == QUERY_ANY_HIT)
        state->link = LINK_NOWHERE;
}

/* The transmittance of all the translucent triangles along a ray, except the triangle `excepted`. */
INLINE vec3 trace_transmittance(const struct traversal *traversal, const struct world *world, struct ray ray,
                                triangle_id excepted, bool shadow)
{
    int32_t stack[STACK_DEPTH];
    struct log_transmittance transmittance = {0, 0, 0};
    struct bvh_state state = traversal_begin(traversal, ray, traversal->summary.translucent_root, stack);
    while (state.link != LINK_NOWHERE) {
        state.slot = NONE;
        if (state.link >= 0)
            traverse_node(traversal, &state, stack, QUERY_TRANSMITTANCE);
        else
            traverse_leaf(traversal, world, &state, stack, QUERY_TRANSMITTANCE);
        triangle_id triangle = state.slot == NONE ? excepted : leaf_triangle_in(traversal, state.instance, state.slot);
        if (triangle != excepted)
            transmittance =
                attenuate_by(transmittance, &world->scene, triangle, state.barycentrics, ray.passed_group, shadow);
    }
    return transmittance_colour(transmittance);
}

INLINE struct spawn_triangle spawn_triangle_at(const struct traversal *traversal, const struct world *world,
                                               uint32_t triangle)
{
    if (traversal->entry_points && traversal->entry_points->triangle == triangle)
        return traversal->entry_points->spawn;
    return spawn_triangle_of(corners_of(&world->scene, triangle));
}

/* Returns the ray's transmittance. If an opaque triangle in world space stops it, that is stored in `occluder`, unless
 * that is NULL.
 */
INLINE vec3 trace_shadow_ray(const struct traversal *traversal, const struct world *world, struct ray ray,
                             uint32_t *occluder, uint32_t *steps)
{
    int32_t stack[STACK_DEPTH];
    struct bvh_state state = traversal_begin(traversal, ray, traversal->summary.root, stack);
    if (traversal->entry_points) {
        traversal_enter_at(&state, stack, traversal->entry_points, entry_points_crossed(traversal->entry_points, ray));
        COUNT_STEPS(*steps, traversal->entry_points->count / 2);
    }
    while (state.link != LINK_NOWHERE) {
        for (; state.link >= 0; COUNT_STEPS(*steps, 1))
            traverse_node(traversal, &state, stack, QUERY_ANY_HIT);
        for (; state.link < LINK_NOWHERE; COUNT_STEPS(*steps, 1))
            traverse_leaf(traversal, world, &state, stack, QUERY_ANY_HIT);
    }
    if (state.slot == NONE)
        return state.attenuated ? trace_transmittance(traversal, world, ray, NONE, true) : splat(1);
    if (occluder && !is_instanced(triangle_id_of(state.instance, 0))
        && !(leaf_flags(traversal, state.slot) & LEAF_PASSABLE))
        *occluder = leaf_triangle(traversal, state.slot);
    return splat(0);
}
