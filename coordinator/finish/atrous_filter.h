/* The built-in denoiser. */
#pragma once

#include "coordinator/finish/filter_features.h"

/* A noisy image. The x, y and z of its first term steer the filter, and all else is mixed as they are. That term's w
 * starts as the texel's variance, or 0, and so goes on to say how noisy the samples round it were. */
struct signal {
    int term_count;
    vec4 *terms;      /* owned; [texel][term_count] */
    float *variances; /* owned; of the mean of those three; negative where it is not known */

    /* Owned, and of the same sizes: room for a step to write its results in. */
    vec4 *next_terms;
    float *next_variances;
};

struct signal signal_create(const struct filter_features *features, int term_count);
void signal_free(struct signal *signal);

/* Leaves the variances that remain. Keeps the sum over each open surface. */
void atrous_filter(const struct filter_features *features, struct signal *signal);
