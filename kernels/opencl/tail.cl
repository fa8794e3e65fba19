/* The tail kernel takes paths through all their remaining bounces in one launch. Few are left by then, and a launch for
 * each stage would leave the device mostly idle. Each warp shades and traces its own slice of the queues. */
#include "kernels/opencl/shade.cl"
#include "kernels/opencl/trace.cl"

enum { LEAST_SLICE = 8 * LANES }; /* entries of a queue */

/* Shades the paths' entries [first, end), and returns where the next queues end, which also begin at `first`. */
INLINE uint2 shade_slice(const struct traversal *traversal, const struct world *world, struct wave wave,
                         const GLOBAL struct batch_item *items, uint32_t first, uint32_t end)
{
    uint2 ends = first;
    for (uint32_t entry = first + this_lane(); entry - this_lane() < end; entry += LANES) {
        uint32_t path = 0;
        struct shading shading = {{0, 0, 0}};
        if (entry < end)
            shading = shade_entry(traversal, world, wave, items, entry, &path);
        uint2 wanting = (uint2)(ballot(is_lit(shading.light.colour)), ballot(is_lit(shading.continuation.colour)));
        put_shading(world, wave, shading, path, ends + popcount(wanting & lanes_before()));
        ends += popcount(wanting);
    }
    warp_barrier();
    return ends;
}

INLINE void trace_slice(const struct traversal *traversal, const struct world *world, struct wave wave, uint32_t queue,
                        uint32_t first, uint32_t end, enum ray_query query)
{
    if (first == end)
        return;
    struct ray_queue rays = ray_queue_of(wave, queue, wave.launch.bounce);
    if (this_lane() == 0)
        atomic_add(&rays.counts->pushed, end - first);
    trace_entries(traversal, world, wave, rays, (struct trace_range){query, {first, NONE}, end, true});
    warp_barrier();
}

#if !SOME_KERNELS || WITH_trace_tail
/* Begins by shading the hits of `launch.bounce`. */
KERNEL(trace_tail, GROUP_SIZE)
{
    struct world world = KERNEL_WORLD;
    struct traversal traversal = KERNEL_TRAVERSAL;
    struct wave wave = KERNEL_WAVE;
    uint32_t count = ray_queue_of(wave, QUEUE_PATHS, launch.bounce).counts->pushed;
    uint32_t size = max((count / (uint32_t)get_global_size(0) + 1) * LANES, (uint32_t)LEAST_SLICE);
    uint32_t first = get_global_id(0) / LANES * size;
    for (uint32_t end = min(first + size, count); first < end;) {
        uint2 ends = shade_slice(&traversal, &world, wave, items, first, end);
        struct bounce_plan plan = plan_bounce(&world, ++wave.launch.bounce);
        for (uint32_t i = !plan.shadow_rays; i < 1u + (plan.continuation == CONTINUATION_ANY_HIT); i++)
            trace_slice(&traversal, &world, wave, i ? QUEUE_PATHS : QUEUE_LIGHTS, first, i ? ends.y : ends.x,
                        QUERY_ANY_HIT);
        end = plan.continuation == CONTINUATION_CLOSEST_HIT ? ends.y : first;
        trace_slice(&traversal, &world, wave, QUEUE_PATHS, first, end, QUERY_CLOSEST_HIT);
    }
}
#endif
