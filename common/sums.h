/* The accumulated samples of the texels or of the probes. A bake resumes from these alone. */
#pragma once

#include <stddef.h>

#include "kernels/terms.h"

struct sums {
    uint32_t count, term_count;
    uint32_t *samples; /* for each item, the samples in `whole` and `tail` together */
    vec4 *whole;       /* [count][term_count]: its whole passes, added in order */
    /* The same shape, or NULL: a partial pass, where the job's `samples` ends inside one. It is kept apart so that a
     * bake with more samples can replace it with the whole pass. */
    vec4 *tail;
    bool of_probes; /* whether the rows are spherical harmonics */
    bool cached;    /* whether the paths end in the light cache */
};

void sums_create(struct sums *sums, uint32_t count, uint32_t term_count);
void sums_create_for_probes(struct sums *sums, uint32_t count);
void sums_free(struct sums *sums);

/* Pre-faults the rows in parallel. Otherwise the first merges would wait for them page by page. */
void sums_reserve(struct sums *sums);

/* A copy that owns its arrays. */
struct sums sums_copy(const struct sums *sums);

/* How many of so many samples lie in whole passes; the rest are in the tail. */
static inline uint32_t whole_samples(uint32_t samples)
{
    if (samples >= LARGEST_PASS)
        return samples - samples % LARGEST_PASS;
    return samples < FIRST_PASS ? 0 : 1u << (31 - __builtin_clz(samples));
}

/* The first so many terms of a row together hold all its light. */
static inline uint32_t light_term_count(const struct sums *sums)
{
    return sums->of_probes ? 1 : BASIC_TERMS;
}

/* Allocates the tail if this sample count needs one. Threads may then add rows with that count for different items
 * at once. */
void sums_prepare_tail(struct sums *sums, uint32_t samples);

enum { SUMS_GRAIN = 1 << 13 }; /* the fewest rows that are worth waking a thread for */

/* Adds a row for the samples from the end of the whole passes up to `samples`. It replaces the tail. */
void sums_add(struct sums *sums, uint32_t index, const vec4 *row, uint32_t samples);

/* Replaces an item's sums with a row that holds whole passes only. */
void sums_set(struct sums *sums, uint32_t index, const vec4 *row, uint32_t samples);

/* Returns the mean over the samples, or zero if there are none. The result's w is meaningless where the row's w is a
 * variance. */
static inline vec4 sums_mean(const struct sums *sums, uint32_t index, uint32_t term)
{
    size_t at = (size_t)index * sums->term_count + term;
    vec4 sum = sums->tail ? plus4(sums->whole[at], sums->tail[at]) : sums->whole[at];
    return sums->samples[index] ? scaled4(sum, 1.0f / (float)sums->samples[index]) : (vec4){0};
}

/* Returns the estimated variance of that mean's brightness, which is negative before the first whole pass. */
static inline float sums_variance(const struct sums *sums, uint32_t index, uint32_t term)
{
    uint32_t samples = sums->samples[index], whole = whole_samples(samples);
    return whole ? sums->whole[(size_t)index * sums->term_count + term].w / (float)whole / (float)samples : -1;
}

/* Returns the variance that the light cache adds to the brightness of the mean, which the samples cannot show, since
 * they share it. */
float sums_cache_variance(const struct sums *sums, uint32_t index);

/* Returns the relative standard error of the item's total light: 0 if it has no light, and 1 before the first whole
 * pass. */
float sums_error(const struct sums *sums, uint32_t index);
