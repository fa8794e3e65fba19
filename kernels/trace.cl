/* Traces a queue with persistent threads (Aila and Laine 2009): a lane whose ray is done takes another. */
#include "kernels/stage.h"

enum { NODE_STEPS = 3, FEWEST_BUSY = LANES * 3 / 4 };
enum { LOT = 4 }; /* rays for each lane that a warp takes from a long queue at once */

/* A ray that met something translucent is left to the tint stage. */
INLINE void retire(const struct world *world, struct wave wave, struct rays rays, const struct walk *walk,
                   uint32_t entry, bool done, enum goal goal)
{
    if (done && goal == GOAL_CLOSEST)
        column(wave, COLUMN_HIT)[entry] =
            (float4)(walk->weights.x, walk->weights.y, walk->ray.reach, as_float(walk->slot));
    bool counts = done && (goal == GOAL_CLOSEST || walk->slot == NONE);
    if (counts && goal == GOAL_ANY && !walk->tinted)
        carry_shadow_ray(wave, rays, entry, splat(1));
    if (world_has(world, FEATURE_TRANSLUCENT)) {
        uint32_t place = claim(&rays.counts->tinted, counts && walk->tinted);
        if (counts && walk->tinted)
            rays.tinted[place] = entry;
    }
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

INLINE void trace_queue(const struct traversal *traversal, const struct world *world, struct wave wave, uint32_t queue,
                        enum goal goal)
{
    struct rays rays = rays_of(wave, queue, wave.step.bounce);
    uint32_t count = rays.counts->pushed, entry = NONE;
    if (get_global_id(0) - this_lane() >= count)
        return;
    int32_t stack[STACK_DEPTH];
    struct walk walk = {.at = LINK_NOWHERE};
    struct reserve reserve = {0, 0};
    for (bool drained = false;;) {
        bool idle = walk.at == LINK_NOWHERE;
        retire(world, wave, rays, &walk, entry, idle && entry < count, goal);
        if (drained)
            return;
        /* Near the queue's end, a warp that held many rays would keep all the others waiting. */
        uint32_t lot = reserve.end + 2 * LOT * (uint32_t)get_global_size(0) < count ? LOT * LANES : LANES;
        uint32_t next = claim_from(&reserve, &rays.counts->taken, lot, idle);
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
