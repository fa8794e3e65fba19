/* The feature buffers that guide the denoiser: shading normals, and which texels of a page may share their light. */
#pragma once

#include "common/finish/finish.h"
#include "common/survey/gbuffer.h"

enum grid_step { STEP_RIGHT, STEP_DOWN, STEP_DOWN_RIGHT, STEP_DOWN_LEFT, STEP_KINDS };

/* Both arrays are owned and row-major. */
struct filter_features {
    int width, height;
    uint8_t (*run_lengths)[STEP_KINDS]; /* how many steps of each kind stay on one unblocked surface */
    vec3 *normals;                      /* shading normals */
};

void filter_features_create(struct filter_features *features, const struct gbuffer *gbuffer,
                            const struct lightmap *map);
void filter_features_free(struct filter_features *features);

/* Returns one step as a difference of row-major indices. */
static inline size_t step_stride(const struct filter_features *features, enum grid_step step)
{
    return step == STEP_RIGHT ? 1 : features->width + (step == STEP_DOWN_RIGHT) - (step == STEP_DOWN_LEFT);
}
