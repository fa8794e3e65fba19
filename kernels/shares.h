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

/* A long table has marks, which leave little to search (Chen and Asau 1974, "On Generating Random Variates from an
 * Empirical Distribution"): for each of so many even steps the entry that it begins in, and then the last entry. */
INLINE uint32_t mark_steps(uint32_t count)
{
    return count < 256 ? 1 : 1024;
}

INLINE void set_marks(const GLOBAL float *ends, uint32_t count, GLOBAL uint32_t *marks)
{
    for (uint32_t step = 0; step <= mark_steps(count); step++)
        marks[step] = find_share(ends, count, lesser((float)step / mark_steps(count), BELOW_ONE));
}

/* Gives what pick_share gives. */
INLINE uint32_t pick_marked_share(const GLOBAL float *ends, uint32_t count, const GLOBAL uint32_t *marks,
                                  float *fraction)
{
    marks += (uint32_t)(*fraction * mark_steps(count));
    uint32_t low = marks[0] + find_share(ends + marks[0], marks[1] - marks[0] + 1, *fraction);
    *fraction = reuse(*fraction, share_start(ends, low), share_width(ends, low));
    return low;
}

/* Makes a table from weights, in place, and returns their total. */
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
