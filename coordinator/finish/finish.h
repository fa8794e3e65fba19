/* From raw sums to lightmaps: buried texels filled, noise filtered, seams stitched, charts dilated. */
#pragma once

#include "common/sums.h"
#include "coordinator/job/job.h"
#include "coordinator/survey/texel_validity.h"

enum texel_state { TEXEL_EMPTY, TEXEL_BAKED, TEXEL_CUT, TEXEL_BURIED };

/* Images of one page, with row 0 at v = 0. All are owned. */
struct lightmap {
    uint32_t width, height;
    vec3 *irradiance; /* lux */
    uint32_t *samples;
    float *error;    /* relative standard error, before denoising */
    uint8_t *states; /* enum texel_state */

    /* NULL unless the job asks for the layer: */
    vec3 *directional[3]; /* RGB irradiance times the x, y and z of the direction that it comes from */
    vec4 *shadowmask;
    float *occlusion; /* 1 in the open */
};

struct lightmaps {
    struct lightmap *pages;
    size_t page_count;
    enum denoiser denoiser; /* the one that ran */
};

/* Whether the denoiser that a job insists on can run: asked before a bake, not after it. */
bool finish_check(enum denoiser denoiser, struct error *error);

/* Texels that have no samples yet are fine. The same bits on any number of threads. */
bool finish_lightmaps(const struct occluders *occluders, const struct layout *layout,
                      const struct texel_validity *validities, const struct sums *sums, enum denoiser denoiser,
                      struct lightmaps *lightmaps, struct error *error);
void lightmaps_free(struct lightmaps *lightmaps);
