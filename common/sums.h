/* The raw result for the texels, or for the probes: all that a bake goes on from. */
#pragma once

#include <stddef.h>

#include "kernels/terms.h"

struct sums {
    uint32_t count, term_count;
    uint32_t *samples; /* of each: those in `whole` and in `tail` */
    vec4 *whole;       /* [count][term_count]: its whole passes, added in order */
    vec4 *tail;        /* likewise, or NULL: the start of one more pass, where the job's `samples` ends inside it.
                        * Kept apart so that a bake raised later can take the whole pass in its place. */
    bool of_probes;    /* whether the terms are spherical harmonics */
};

void sums_create(struct sums *sums, uint32_t count, uint32_t term_count);
void sums_create_for_probes(struct sums *sums, uint32_t count);
void sums_free(struct sums *sums);

/* Takes the rows' memory now and on all threads, which the first merges would else wait for page by page. */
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

/* After this, threads may add rows with so many samples at the same time, for different items. */
void sums_prepare_tail(struct sums *sums, uint32_t samples);

enum { SUMS_GRAIN = 1 << 13 }; /* rows that repay waking a thread */

/* Adds a row for the samples from the end of the whole passes up to `samples`. It replaces the tail. */
void sums_add(struct sums *sums, uint32_t index, const vec4 *row, uint32_t samples);

/* Replaces all that it had with the sums of whole passes. */
void sums_set(struct sums *sums, uint32_t index, const vec4 *row, uint32_t samples);

/* The mean of a term over the samples; zero with none. Not for a w that holds a variance. */
vec4 sums_mean(const struct sums *sums, uint32_t index, uint32_t term);

/* The estimated variance of that mean's brightness; negative before the first whole pass. */
float sums_variance(const struct sums *sums, uint32_t index, uint32_t term);

/* The relative standard error of all its light: 0 where there is none, 1 before the first whole pass. */
float sums_error(const struct sums *sums, uint32_t index);
