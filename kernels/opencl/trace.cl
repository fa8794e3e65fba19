/* Traces a queue of rays through the BVH with persistent threads: a lane whose ray is done takes another. After Aila
 * and Laine 2009, "Understanding the Efficiency of Ray Traversal on GPUs". */
#include "kernels/opencl/transmittance.cl"

/* A warp takes NODE_STEPS steps through nodes for each triangle that it tests, and stops to fetch new rays once no more
 * than FEWEST_BUSY of its lanes are busy. */
enum { NODE_STEPS = 3, FEWEST_BUSY = LANES * 3 / 4 };
enum { REFILL_PER_LANE = 4 }; /* rays for each lane that a warp takes from a long queue at once */

/* Which entries of a queue a warp traces. */
struct trace_range {
    enum ray_query query;
    struct index_reserve reserve;
    uint32_t end;
    bool attenuates; /* If false, a ray that passed something translucent is left to attenuate_rays. */
};

/* Stores the result of a lane's ray, if it is done. All lanes must make the call. */
INLINE void retire(const struct traversal *traversal, const struct world *world, struct wave wave,
                   struct ray_queue rays, struct trace_range range, const struct bvh_state *state, uint32_t entry)
{
    enum ray_query query = range.query;
    bool done = state->link == LINK_NOWHERE && entry < range.end;
    if (done && query == QUERY_CLOSEST_HIT)
        store_streaming(column(wave, COLUMN_HIT) + entry, (float4)(state->barycentrics.x, state->barycentrics.y,
                                                                   hit_distance(state), as_float(state->slot)));
    if (done && query == QUERY_CLOSEST_HIT)
        put_hit_instance(rays, entry, state->instance);
    bool has_light = done && (query == QUERY_CLOSEST_HIT || state->slot == NONE);
    if (has_light && query == QUERY_ANY_HIT && !state->attenuated)
        accumulate_shadow_ray(wave, rays, entry, splat(1));
    if (!world_has(world, FEATURE_TRANSLUCENT))
        return;
    uint32_t place = range.attenuates ? 0 : warp_append(&rays.counts->attenuated, has_light && state->attenuated);
    if (has_light && state->attenuated && range.attenuates)
        attenuate_entry(traversal, world, wave, rays, entry, query == QUERY_ANY_HIT);
    else if (has_light && state->attenuated)
        rays.attenuated[place] = entry;
}

/* A path's first ray starts from its texel's entry points. It is always traced for its closest hit. */
INLINE struct bvh_state fetch_ray(const struct traversal *traversal, const struct world *world, struct wave wave,
                                  struct ray_queue rays, uint32_t entry, int32_t *stack, enum ray_query query)
{
    bool first = query == QUERY_CLOSEST_HIT && wave.launch.bounce == 0;
    uint2 entering = first ? first_ray_entry_points(wave)[entry] : 0;
    struct bvh_state state =
        traversal_begin(traversal, get_ray(world, wave, rays, entry), traversal->summary.root, stack);
    if (first)
        traversal_enter_at(&state, stack, entry_points_of(wave, entering.x), entering.y);
    return state;
}

INLINE void trace_entries(const struct traversal *traversal, const struct world *world, struct wave wave,
                          struct ray_queue rays, struct trace_range range)
{
    enum ray_query query = range.query;
    uint32_t count = range.end, entry = NONE;
    int32_t stack[STACK_DEPTH];
    struct bvh_state state = {.link = LINK_NOWHERE};
    for (bool drained = false;;) {
        bool idle = state.link == LINK_NOWHERE;
        retire(traversal, world, wave, rays, range, &state, entry);
        if (drained)
            return;
        /* Near the queue's end, a warp that held many rays would keep all the others waiting. */
        uint32_t refill = range.reserve.end + 2 * REFILL_PER_LANE * (uint32_t)get_global_size(0) < count
                              ? REFILL_PER_LANE * LANES
                              : LANES;
        uint32_t next = warp_take(&range.reserve, &rays.counts->taken, refill, idle);
        entry = idle ? next : entry;
        if (idle && entry < count)
            state = fetch_ray(traversal, world, wave, rays, entry, stack, query);
        drained = ballot(entry >= count) != 0;
        uint32_t fewest_busy = drained ? 0 : FEWEST_BUSY;
        do {
#pragma unroll
            for (uint32_t i = 0; i < NODE_STEPS; i++)
                if (state.link >= 0)
                    traverse_node(traversal, &state, stack, query);
            if (state.link < LINK_NOWHERE)
                traverse_leaf(traversal, world, &state, stack, query);
        } while (count_lanes(state.link != LINK_NOWHERE) > fewest_busy);
    }
}

INLINE void trace_queue(const struct traversal *traversal, const struct world *world, struct wave wave, uint32_t queue,
                        enum ray_query query)
{
    struct ray_queue rays = ray_queue_of(wave, queue, wave.launch.bounce);
    if (get_global_id(0) - this_lane() < rays.counts->pushed)
        trace_entries(traversal, world, wave, rays, (struct trace_range){.query = query, .end = rays.counts->pushed});
}

#if !SOME_KERNELS || WITH_trace_rays
/* Traces a bounce's continuation rays and shadow rays. A warp that finds no more of the former goes on to the latter,
 * while other warps finish their last few. */
KERNEL(trace_rays, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    trace_queue(&traversal, &world, (struct wave)KERNEL_WAVE, QUEUE_PATHS, QUERY_CLOSEST_HIT);
    if (plan_bounce(&world, launch.bounce).shadow_rays)
        trace_queue(&traversal, &world, (struct wave)KERNEL_WAVE, QUEUE_LIGHTS, QUERY_ANY_HIT);
}
#endif

#if !SOME_KERNELS || WITH_trace_shadows
/* Traces one queue as shadow rays, at a bounce that needs no closest hit. */
KERNEL(trace_shadows, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    trace_queue(&traversal, &world, (struct wave)KERNEL_WAVE, launch.queue, QUERY_ANY_HIT);
}
#endif
