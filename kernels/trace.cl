/* Traces a queue with persistent threads (Aila and Laine 2009): a lane whose ray is done takes another. */
#include "kernels/stage.h"

enum { NODE_STEPS = 3, FEWEST_BUSY = LANES * 3 / 4 };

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
            tinted_entries(wave)[place] = entry;
    }
}

INLINE void trace_queue(const struct traversal *traversal, const struct world *world, struct wave wave, enum goal goal)
{
    struct rays rays = rays_of(wave, wave.step.queue, wave.step.bounce);
    uint32_t count = rays.counts->pushed, entry = NONE;
    if (get_global_id(0) - this_lane() >= count)
        return;
    int32_t stack[TREE_DEPTH];
    struct walk walk = {.at = LINK_NOWHERE};
    for (bool drained = false;;) {
        bool idle = walk.at == LINK_NOWHERE;
        retire(world, wave, rays, &walk, entry, idle && entry < count, goal);
        if (drained)
            return;
        uint32_t next = claim(&rays.counts->taken, idle);
        entry = idle ? next : entry;
        if (idle && entry < count)
            walk = walk_begin(traversal, get_ray(world, wave, rays, entry), traversal->summary.root);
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

STAGE(trace_closest, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    trace_queue(&traversal, &world, (struct wave)THE_WAVE, GOAL_CLOSEST);
}

STAGE(trace_shadows, GROUP_SIZE)
{
    struct world world = THE_WORLD;
    struct traversal traversal = THE_TRAVERSAL;
    trace_queue(&traversal, &world, (struct wave)THE_WAVE, GOAL_ANY);
}
