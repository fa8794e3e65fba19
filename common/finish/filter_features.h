/* The feature buffers that guide the denoiser: shading normals, and which texels of a page may share their light. */
#pragma once

#include "common/finish/finish.h"
#include "common/survey/gbuffer.h"

enum grid_step { STEP_RIGHT, STEP_DOWN, STEP_DOWN_RIGHT, STEP_DOWN_LEFT, STEP_KINDS };

/* The texels of a page that the filter works on together. Light never passes between charts. */
struct chart_box {
    uint32_t chart; /* plus one, or NONE for all the charts in the box */
    struct texel_box box;
};

/* The arrays are owned, and the first three are row-major. */
struct filter_features {
    int width, height;
    uint8_t (*run_lengths)[STEP_KINDS]; /* how many steps of each kind stay on one unblocked surface, up to 16 */
    vec3 *normals;                      /* shading normals */
    uint32_t *charts;                   /* each texel's chart plus one, or 0 where there is none */

    struct chart_box *chart_boxes;
    size_t *batch_starts; /* They divide those into batches of work for a thread, and end with their count. */
    size_t batch_count;
};

static inline bool chart_box_holds(const struct chart_box *box, uint32_t chart)
{
    return chart == box->chart || box->chart == NONE;
}

/* The run lengths are found apart from the rest, since they depend on which texels have samples. */
void filter_features_create(struct filter_features *features, const struct gbuffer *gbuffer);
void filter_features_find_runs(struct filter_features *features, const struct gbuffer *gbuffer,
                               const struct lightmap *map);
void filter_features_free(struct filter_features *features);

/* Returns one step as a difference of row-major indices, in an image of this width. */
static inline size_t stride_in(int width, enum grid_step step)
{
    return step == STEP_RIGHT ? 1 : width + (step == STEP_DOWN_RIGHT) - (step == STEP_DOWN_LEFT);
}

static inline size_t step_stride(const struct filter_features *features, enum grid_step step)
{
    return stride_in(features->width, step);
}
