/* The denoiser: an edge-avoiding a-trous filter that is guided by variance and conserves energy. */
#pragma once

#include "common/finish/window_pool.h"

/* A noisy image with one or more terms for each texel. The x, y and z of the first term drive the edge-stopping
 * weights, and everything is mixed with those same weights. That term's w starts as the texel's variance, or 0, so
 * after filtering it says how noisy the samples nearby were. */
struct signal {
    int term_count;
    vec4 *terms;      /* owned; [texel][term_count] */
    float *variances; /* owned; of the mean of the first term's x, y and z; negative if unknown */

    struct window_pool *pool; /* owned */
};

struct signal signal_create(const struct filter_features *features, int term_count);
void signal_free(struct signal *signal);

/* Filters the signal in place, and updates its variances. The sum over each connected surface is preserved. */
void atrous_filter(const struct filter_features *features, struct signal *signal);
