/* Traces a queue with persistent threads (Aila and Laine 2009): a lane whose ray is done takes another. */
#include "kernels/tint.cl"

enum { NODE_STEPS = 3, FEWEST_BUSY = LANES * 3 / 4 };
enum { LOT = 4 }; /* rays for each lane that a warp takes from a long queue at once */

/* Which entries of a queue a warp traces. */
struct errand {
    enum goal goal;
    struct reserve reserve;
    uint32_t end;
    bool tints; /* else a ray that met something translucent is left to the tint stage */
};

INLINE void retire(const struct traversal *traversal, const struct world *world, struct wave wave, struct rays rays,
                   struct errand errand, const struct walk *walk, uint32_t entry)
{
    enum goal goal = errand.goal;
    bool done = walk->at == LINK_NOWHERE && entry < errand.end;
    if (done && goal == GOAL_CLOSEST)
        write_once(column(wave, COLUMN_HIT) + entry,
                   (float4)(walk->weights.x, walk->weights.y, hit_distance(walk), as_float(walk->slot)));
    bool counts = done && (goal == GOAL_CLOSEST || walk->slot == NONE);
    if (counts && goal == GOAL_ANY && !walk->tinted)
        carry_shadow_ray(wave, rays, entry, splat(1));
    if (!world_has(world, FEATURE_TRANSLUCENT))
        return;
    uint32_t place = errand.tints ? 0 : claim(&rays.counts->tinted, counts && walk->tinted);
    if (counts && walk->tinted && errand.tints)
        tint_entry(traversal, world, wave, rays, entry, goal == GOAL_ANY);
    else if (counts && walk->tinted)
        rays.tinted[place] = entry;
}

/* A path's first ray is never a shadow ray. */
INLINE struct walk take_ray(const struct traversal *traversal, const struct world *world, struct wave wave,
                            struct rays rays, uint32_t entry, int32_t *stack, enum goal goal)
{
    bool first = goal == GOAL_CLOSEST && wave.step.bounce == 0;
    uint2 departure = first ? departures(wave)[entry] : 0;
    struct walk walk = walk_begin(traversal, get_ray(world, wave, rays, entry), traversal->summary.root, stack);
    if (first)
        walk_through(&walk, stack, surroundings_of(wave, departure.x), departure.y);
    return walk;
}

INLINE void trace_entries(const struct traversal *traversal, const struct world *world, struct wave wave,
                          struct rays rays, struct errand errand)
{
    enum goal goal = errand.goal;
    uint32_t count = errand.end, entry = NONE;
    int32_t stack[STACK_DEPTH];
    struct walk walk = {.at = LINK_NOWHERE};
    for (bool drained = false;;) {
        bool idle = walk.at == LINK_NOWHERE;
        retire(traversal, world, wave, rays, errand, &walk, entry);
        if (drained)
            return;
        /* Near the queue's end, a warp that held many rays would keep all the others waiting. */
        uint32_t lot = errand.reserve.end + 2 * LOT * (uint32_t)get_global_size(0) < count ? LOT * LANES : LANES;
        uint32_t next = claim_from(&errand.reserve, &rays.counts->taken, lot, idle);
        entry = idle ? next : entry;
        if (idle && entry < count)
            walk = take_ray(traversal, world, wave, rays, entry, stack, goal);
        drained = ballot(entry >= count) != 0;
        uint32_t fewest_busy = drained ? 0 : FEWEST_BUSY;
        do {
#pragma unroll
            for (uint32_t i = 0; i < NODE_STEPS; i++)
                if (walk.at >= 0)
                    visit_node(traversal, &walk, stack, goal);
            if (walk.at < LINK_NOWHERE)
                visit_leaf(traversal, world, &walk, stack, goal);
        } while (count_lanes(walk.at != LINK_NOWHERE) > fewest_busy);
    }
}

INLINE void trace_queue(const struct traversal *traversal, const struct world *world, struct wave wave, uint32_t queue,
                        enum goal goal)
{
    struct rays rays = rays_of(wave, queue, wave.step.bounce);
    if (get_global_id(0) - this_lane() < rays.counts->pushed)
        trace_entries(traversal, world, wave, rays, (struct errand){.goal = goal, .end = rays.counts->pushed});
}

/* A warp that finds no more of the paths' rays goes on to the shadow rays, while the others end their last few. */
STAGE(trace_rays, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    trace_queue(&traversal, &world, (struct wave)THE_WAVE, QUEUE_PATHS, GOAL_CLOSEST);
    if (world_has(&world, FEATURE_LIGHTS) && step.bounce > 0)
        trace_queue(&traversal, &world, (struct wave)THE_WAVE, QUEUE_LIGHTS, GOAL_ANY);
}

STAGE(trace_shadows, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    trace_queue(&traversal, &world, (struct wave)THE_WAVE, step.queue, GOAL_ANY);
}
