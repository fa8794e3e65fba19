/* One chart's part of a signal, copied into planes of floats so that the filter can work on several texels at once.
 * Most charts then fit in a core's cache. */
#pragma once

#include "common/finish/atrous_filter.h"

enum { MOST_TEXEL_LANES = 8, LONGEST_FILTER_STEP = 16 };
enum { FILTER_GRAIN = 1 << 14 }; /* the fewest texels that are worth a thread */

/* A window's `shapes` have three bytes for the shading normal, in units of 1 / NORMAL_SCALE from -1. The top byte is 0
 * in the interior, and more the nearer the texel is to a wall or to its chart's edge. */
enum { NORMAL_SCALE = 127, BORDER_SHIFT = 24 };

/* Each plane is row-major, and zero off the chart. It has a margin before and after it, which is as long as the longest
 * step that stays on the chart. The filter is bound by memory, so there are as few planes as will do. */
struct filter_window {
    int width;
    size_t area;     /* rounded up to whole lanes */
    size_t spacing;  /* from one plane to the next */
    int value_count; /* planes of values: four for each term */

    int32_t *run_lengths; /* a byte for each kind of step */
    int32_t *shapes;
    float *differences, *pair_variances; /* of each texel and its partner in the current pass */
    float *shares;                       /* of its light, that each texel exchanges with that partner */
    float *values;                       /* Their planes are followed by one of variances. */

    /* Threads share a large window, and each pass writes its values to these planes. In any other window this is NULL,
     * and a pass writes each value over that of the partner before it, which moves the planes. */
    float *spare_values;
};

/* Returns the bytes that the window of a box needs. */
size_t filter_window_size(struct texel_box box, int term_count);

/* The window borrows the memory, which need not be zeroed. */
void filter_window_load(struct filter_window *window, void *memory, const struct filter_features *features,
                        const struct chart_box *chart, const struct signal *signal);

static inline float *window_variances(const struct filter_window *window)
{
    return window->values + window->value_count * window->spacing;
}

/* Run the filter's passes over the window of this box. The two give the same bits; on x86-64 the second needs AVX2. */
void filter_window_run_plain(struct filter_window *window, struct texel_box box);
void filter_window_run_wide(struct filter_window *window, struct texel_box box);

/* Copies the chart's texels back. */
void filter_window_store(struct filter_window *window, const struct filter_features *features,
                         const struct chart_box *chart, struct signal *signal);
