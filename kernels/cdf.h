/* Samples discrete distributions. A CDF has one value for each entry, the sum of the probabilities up to and including
 * it, and ends at exactly 1. */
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

/* Returns the entry that `fraction` falls in, by a search without branches. */
INLINE uint32_t cdf_find(const GLOBAL float *cdf, uint32_t count, float fraction)
{
    uint32_t low = 0, left = count;
#ifndef __OPENCL_VERSION__
    /* A CPU compares 16 values at once faster than it searches them. */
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

/* Samples an entry, and remaps `*fraction` to [0, 1) for reuse. */
INLINE uint32_t cdf_sample(const GLOBAL float *cdf, uint32_t count, float *fraction)
{
    uint32_t low = cdf_find(cdf, count, *fraction);
    *fraction = remap_sample(*fraction, cdf_start(cdf, low), cdf_pmf(cdf, low));
    return low;
}

/* A long CDF has a guide table, which leaves little to search (Chen and Asau 1974, "On Generating Random Variates from
 * an Empirical Distribution"). It holds the entry that each of so many equal steps begins in, and then the last entry.
 * It has nothing to do with the path guide. */
INLINE uint32_t guide_table_steps(uint32_t count)
{
    return count < 256 ? 1 : 1024;
}

INLINE void fill_guide_table(const GLOBAL float *cdf, uint32_t count, GLOBAL uint32_t *guide_table)
{
    for (uint32_t step = 0; step <= guide_table_steps(count); step++)
        guide_table[step] = cdf_find(cdf, count, lesser((float)step / guide_table_steps(count), BELOW_ONE));
}

/* Gives the same result as cdf_sample. */
INLINE uint32_t cdf_sample_guided(const GLOBAL float *cdf, uint32_t count, const GLOBAL uint32_t *guide_table,
                                  float *fraction)
{
    guide_table += (uint32_t)(*fraction * guide_table_steps(count));
    uint32_t low = guide_table[0] + cdf_find(cdf + guide_table[0], guide_table[1] - guide_table[0] + 1, *fraction);
    *fraction = remap_sample(*fraction, cdf_start(cdf, low), cdf_pmf(cdf, low));
    return low;
}

/* Turns weights into a CDF in place, and returns their total. */
INLINE float cdf_from_weights(GLOBAL float *weights, uint32_t count)
{
    float total = 0, lost = 0; /* Without Kahan summation, a sky's sun would swallow the pixels after it. */
    for (uint32_t i = 0; i < count; i++) {
        float weight = weights[i] - lost, sum = total + weight;
        lost = sum - total - weight;
        weights[i] = total = greater(sum, total);
    }
    for (uint32_t i = 0; i < count; i++)
        weights[i] = total > 0 ? weights[i] / total : 1;
    return total;
}
