/* Choices among entries, by tables of cumulative shares that end at exactly 1. */
#pragma once

#include "kernels/random.h"

INLINE float cdf_start(const GLOBAL float *cdf, uint32_t index)
{
    return index ? cdf[index - 1] : 0;
}

INLINE float cdf_pmf(const GLOBAL float *cdf, uint32_t index)
{
    return cdf[index] - cdf_start(cdf, index);
}

/* The entry that `fraction` falls in. The search takes no branch on it. */
INLINE uint32_t cdf_find(const GLOBAL float *cdf, uint32_t count, float fraction)
{
    uint32_t low = 0, left = count;
#ifndef __OPENCL_VERSION__
    /* A CPU makes several reads and comparisons in the time of one. */
    if (count == 16) {
        for (uint32_t i = 0; i < 16; i++)
            low += fraction >= cdf[i];
        return low < 15 ? low : 15;
    }
#endif
    for (; left > 1; left -= left / 2)
        low += left / 2 & -(uint32_t)(fraction >= cdf[low + left / 2 - 1]);
    return low;
}

/* Likewise, and makes `*fraction` fit for reuse. */
INLINE uint32_t cdf_sample(const GLOBAL float *cdf, uint32_t count, float *fraction)
{
    uint32_t low = cdf_find(cdf, count, *fraction);
    *fraction = remap_sample(*fraction, cdf_start(cdf, low), cdf_pmf(cdf, low));
    return low;
}

/* A long table has marks, which leave little to search (Chen and Asau 1974, "On Generating Random Variates from an
 * Empirical Distribution"): for each of so many even steps the entry that it begins in, and then the last entry. */
INLINE uint32_t guide_table_steps(uint32_t count)
{
    return count < 256 ? 1 : 1024;
}

INLINE void fill_guide_table(const GLOBAL float *cdf, uint32_t count, GLOBAL uint32_t *guide_table)
{
    for (uint32_t step = 0; step <= guide_table_steps(count); step++)
        guide_table[step] = cdf_find(cdf, count, lesser((float)step / guide_table_steps(count), BELOW_ONE));
}

/* Gives what cdf_sample gives. */
INLINE uint32_t cdf_sample_guided(const GLOBAL float *cdf, uint32_t count, const GLOBAL uint32_t *guide_table,
                                  float *fraction)
{
    guide_table += (uint32_t)(*fraction * guide_table_steps(count));
    uint32_t low = guide_table[0] + cdf_find(cdf + guide_table[0], guide_table[1] - guide_table[0] + 1, *fraction);
    *fraction = remap_sample(*fraction, cdf_start(cdf, low), cdf_pmf(cdf, low));
    return low;
}

/* Makes a table from weights, in place, and returns their total. */
INLINE float cdf_from_weights(GLOBAL float *weights, uint32_t count)
{
    float total = 0, lost = 0; /* Kahan's sum: a sky's sun would swallow the pixels after it. */
    for (uint32_t i = 0; i < count; i++) {
        float weight = weights[i] - lost, sum = total + weight;
        lost = sum - total - weight;
        weights[i] = total = greater(sum, total);
    }
    for (uint32_t i = 0; i < count; i++)
        weights[i] = total > 0 ? weights[i] / total : 1;
    return total;
}
