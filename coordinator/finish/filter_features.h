/* Which texels of a page may share their light. */
#pragma once

#include "coordinator/finish/finish.h"
#include "coordinator/survey/gbuffer.h"

enum grid_step { STEP_RIGHT, STEP_DOWN, STEP_DOWN_RIGHT, STEP_DOWN_LEFT, STEP_KINDS };

/* All arrays are owned, and by rows. */
struct filter_features {
    int width, height;
    uint8_t (*run_lengths)[STEP_KINDS]; /* how many steps lead on from each over one open surface */
    vec3 *normals;                      /* interpolated */
};

void filter_features_create(struct filter_features *features, const struct gbuffer *gbuffer,
                            const struct lightmap *map);
void filter_features_free(struct filter_features *features);

/* One step, as a difference of indices. */
static inline size_t step_stride(const struct filter_features *features, enum grid_step step)
{
    return step == STEP_RIGHT ? 1 : features->width + (step == STEP_DOWN_RIGHT) - (step == STEP_DOWN_LEFT);
}
