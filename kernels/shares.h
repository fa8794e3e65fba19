/* Choices among entries, by tables of cumulative shares that end at exactly 1. */
#pragma once

#include "kernels/random.h"

INLINE float share_start(const GLOBAL float *ends, uint32_t index)
{
    return index ? ends[index - 1] : 0;
}

INLINE float share_width(const GLOBAL float *ends, uint32_t index)
{
    return ends[index] - share_start(ends, index);
}

/* The entry that `fraction` falls in. The search takes no branch on it. */
INLINE uint32_t find_share(const GLOBAL float *ends, uint32_t count, float fraction)
{
    uint32_t low = 0, left = count;
#ifndef __OPENCL_VERSION__
    /* A CPU makes several reads and comparisons in the time of one. */
    if (count == 16) {
        for (uint32_t i = 0; i < 16; i++)
            low += fraction >= ends[i];
        return low < 15 ? low : 15;
    }
    for (uint32_t part = left / 4; part; left -= 3 * part, part = left / 4) {
        uint32_t first = low + part - 1, second = first + part, third = second + part;
        low += part * ((fraction >= ends[first]) + (fraction >= ends[second]) + (fraction >= ends[third]));
    }
#endif
    for (; left > 1; left -= left / 2)
        low += left / 2 & -(uint32_t)(fraction >= ends[low + left / 2 - 1]);
    return low;
}

/* Likewise, and makes `*fraction` fit for reuse. */
INLINE uint32_t pick_share(const GLOBAL float *ends, uint32_t count, float *fraction)
{
    uint32_t low = find_share(ends, count, *fraction);
    *fraction = reuse(*fraction, share_start(ends, low), share_width(ends, low));
    return low;
}

/* Makes such a table from weights, in place, and returns their total. */
INLINE float accumulate_shares(GLOBAL float *weights, uint32_t count)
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
