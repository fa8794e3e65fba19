/* Sums the paths of a wave, with one work group for each term of each item. The order of the additions depends on the
 * pass alone, so the sums have the same bits in any wave. */
#include "kernels/gather.h"
#include "kernels/opencl/wavefront.h"

enum { QUARTER_LANES = GATHER_LANES / QUARTERS };

/* What one path adds to a term. `lit` says whether the path sampled direct light. */
INLINE vec4 path_term(const struct world *world, struct wave wave, uint32_t term, uint32_t path, bool lit)
{
    bool mixed = world_has(world, FEATURE_LAYERS | FEATURE_PROBES);
    vec3 direct = lit && (mixed || term == TERM_DIRECT)
                      ? from_float4(load_streaming(column(wave, COLUMN_DIRECT) + path))
                      : splat(0);
    float4 stored = mixed || term == TERM_BOUNCED ? load_streaming(column(wave, COLUMN_RADIANCE) + path) : 0;
    vec3 radiance = scaled(from_float4(stored), stored.w);
    if (world_has(world, FEATURE_PROBES) && wave.launch.probes)
        return probe_term(term, direct, radiance, aovs_of(wave, path));
    return texel_term(term, world->scene.settings.layers, direct, radiance, aovs_of(wave, path));
}

/* Sums the lanes of one quarter of a pass. */
INLINE vec4 sum_lanes(const __local vec4 *lane_sums)
{
    vec4 sum = lane_sums[0];
    for (uint32_t i = 1; i < QUARTER_LANES; i++)
        sum = plus4(sum, lane_sums[i]);
    return sum;
}

INLINE vec4 sum_quarters(const __local vec4 *quarters, bool with_variance)
{
    vec4 copies[QUARTERS] = {quarters[0], quarters[1], quarters[2], quarters[3]};
    return close_pass(copies, with_variance);
}

#if !SOME_KERNELS || WITH_gather_sums
KERNEL(gather_sums, GATHER_LANES)
{
    __local vec4 lane_sums[GATHER_LANES], quarters[QUARTERS];
    struct world world = KERNEL_WORLD;
    struct wave wave = KERNEL_WAVE;
    uint32_t term_count = launch.probes ? PROBE_TERMS : texel_term_count(settings.layers);
    uint32_t item = get_group_id(0) / term_count, term = get_group_id(0) % term_count, lane = get_local_id(0);
    uint32_t halvings = item_light_halvings(items[item]);
    vec4 total = {0, 0, 0, 0};
    for (uint32_t done = 0; done < launch.sample_count; done += pass_size(launch.first_sample + done)) {
        uint32_t size = pass_size(launch.first_sample + done), quarter = size / QUARTERS;
        uint32_t first = done + lane / QUARTER_LANES * quarter, end = min(first + quarter, launch.sample_count);
        vec4 sum = {0, 0, 0, 0};
        for (uint32_t sample = first + lane % QUARTER_LANES; sample < end; sample += QUARTER_LANES)
            sum = plus4(sum, path_term(&world, wave, term, item * launch.sample_count + sample,
                                       direct_weight(halvings, sample, launch.sample_count) > 0));
        lane_sums[lane] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < QUARTERS)
            quarters[lane] = sum_lanes(lane_sums + lane * QUARTER_LANES);
        barrier(CLK_LOCAL_MEM_FENCE);
        bool with_variance = term_has_variance(term, launch.probes) && done + size <= launch.sample_count;
        if (lane == 0)
            total = plus4(total, sum_quarters(quarters, with_variance));
    }
    if (lane == 0)
        answer[get_group_id(0)] = total;
}
#endif
