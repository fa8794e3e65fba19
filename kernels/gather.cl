/* Adds up a wave's paths, a group for each term of each item, in an order that depends on the pass alone. */
#include "kernels/gather.h"
#include "kernels/stage.h"

enum { QUARTER_STRANDS = GATHER_STRANDS / QUARTERS };

/* `lit`: it has sampled direct light. */
INLINE vec4 path_term(const struct world *world, struct wave wave, uint32_t term, uint32_t path, bool lit)
{
    bool mixed = world_has(world, FEATURE_LAYERS | FEATURE_PROBES);
    vec3 direct =
        lit && (mixed || term == TERM_DIRECT) ? from_float4(read_once(column(wave, COLUMN_DIRECT) + path)) : splat(0);
    float4 brought = mixed || term == TERM_BOUNCED ? read_once(column(wave, COLUMN_CARRIED) + path) : 0;
    vec3 carried = scaled(from_float4(brought), brought.w);
    if (world_has(world, FEATURE_PROBES) && wave.step.probes)
        return probe_term(term, direct, carried, extras_of(wave, path));
    return texel_term(term, world->scene.settings.layers, direct, carried, extras_of(wave, path));
}

/* Of one quarter. */
INLINE vec4 add_strands(const __local vec4 *strands)
{
    vec4 sum = strands[0];
    for (uint32_t i = 1; i < QUARTER_STRANDS; i++)
        sum = plus4(sum, strands[i]);
    return sum;
}

INLINE vec4 add_quarters(const __local vec4 *quarters, bool with_variance)
{
    vec4 copies[QUARTERS] = {quarters[0], quarters[1], quarters[2], quarters[3]};
    return close_pass(copies, with_variance);
}

STAGE(gather_sums, GATHER_STRANDS)
{
    __local vec4 strands[GATHER_STRANDS], quarters[QUARTERS];
    struct world world = THE_WORLD;
    struct wave wave = THE_WAVE;
    uint32_t term_count = step.probes ? PROBE_TERMS : texel_term_count(settings.layers);
    uint32_t item = get_group_id(0) / term_count, term = get_group_id(0) % term_count, strand = get_local_id(0);
    struct footing footing = items[item].footing;
    vec4 total = {0, 0, 0, 0};
    for (uint32_t done = 0; done < step.sample_count; done += pass_size(step.first_sample + done)) {
        uint32_t size = pass_size(step.first_sample + done), quarter = size / QUARTERS;
        uint32_t first = done + strand / QUARTER_STRANDS * quarter, end = min(first + quarter, step.sample_count);
        vec4 sum = {0, 0, 0, 0};
        for (uint32_t sample = first + strand % QUARTER_STRANDS; sample < end; sample += QUARTER_STRANDS)
            sum = plus4(sum, path_term(&world, wave, term, item * step.sample_count + sample,
                                       direct_weight(footing, sample, step.sample_count) > 0));
        strands[strand] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (strand < QUARTERS)
            quarters[strand] = add_strands(strands + strand * QUARTER_STRANDS);
        barrier(CLK_LOCAL_MEM_FENCE);
        bool with_variance = term_has_variance(term, step.probes) && done + size <= step.sample_count;
        if (strand == 0)
            total = plus4(total, add_quarters(quarters, with_variance));
    }
    if (strand == 0)
        answer[get_group_id(0)] = total;
}
