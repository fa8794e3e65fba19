/* One chart's part of a signal, copied into planes of floats so that the filter can work on several texels at once.
 * Most charts then fit in a core's cache. */
#pragma once

#include <string.h>

#include "common/finish/atrous_filter.h"

typedef float texel_lanes __attribute__((vector_size(16)));
typedef int32_t texel_mask __attribute__((vector_size(16)));

enum { TEXEL_LANES = sizeof(texel_lanes) / sizeof(float), LONGEST_FILTER_STEP = 16 };
enum { FILTER_GRAIN = 1 << 14 }; /* Threads share a chart of more texels than this. */

/* Each plane is row-major, and zero off the chart. It has a margin of zeros before and after it, which is as long as
 * the longest step that stays on the chart. */
struct filter_window {
    int width;
    size_t area;     /* rounded up to whole lanes */
    size_t spacing;  /* from one plane to the next */
    int value_count; /* planes of values: four for each term */

    float *run_lengths; /* a plane for each kind of step */
    float *normals;     /* three planes */
    float *borders;     /* 0 in the interior, and more the nearer a texel is to a wall or to its chart's edge */
    float *values, *variances;
    float *next_values, *next_variances; /* which a pass writes */
    float *differences, *pair_variances; /* of each texel and its partner in the current pass */
    float *shares;                       /* of its light, that each texel exchanges with that partner */
};

/* Returns the spacing of a box's window. */
size_t filter_window_spacing(struct texel_box box);

/* Returns the bytes that suffice for a window of up to this spacing. */
size_t filter_window_size(size_t spacing, int term_count);

/* The window borrows the memory, which need not be zeroed. */
void filter_window_load(struct filter_window *window, void *memory, const struct filter_features *features,
                        const struct chart_box *chart, const struct signal *signal);

/* Copies the chart's texels back. */
void filter_window_store(struct filter_window *window, const struct filter_features *features,
                         const struct chart_box *chart, struct signal *signal);

static inline texel_lanes lanes_at(const float *first)
{
    texel_lanes lanes;
    memcpy(&lanes, first, sizeof lanes);
    return lanes;
}

static inline void set_lanes(float *first, texel_lanes lanes)
{
    memcpy(first, &lanes, sizeof lanes);
}

static inline texel_lanes choose_lanes(texel_mask mask, texel_lanes chosen, texel_lanes otherwise)
{
    return (texel_lanes)((mask & (texel_mask)chosen) | (~mask & (texel_mask)otherwise));
}

static inline texel_lanes lanes_or_zero(texel_mask mask, texel_lanes chosen)
{
    return (texel_lanes)(mask & (texel_mask)chosen);
}

static inline texel_lanes absolute_lanes(texel_lanes lanes)
{
    return (texel_lanes)((texel_mask)lanes & INT32_MAX);
}

static inline bool any_lane(texel_mask mask)
{
    uint64_t halves[2];
    memcpy(halves, &mask, sizeof halves);
    return halves[0] | halves[1];
}
