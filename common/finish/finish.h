/* Finishing turns raw sums into lightmaps. It denoises, fills buried texels, fixes leaks, stitches seams and dilates
 * charts. */
#pragma once

#include "common/finish/denoiser.h"
#include "common/geometry/uv_lookup.h"
#include "common/sums.h"
#include "common/survey/gbuffer.h"
#include "common/survey/survey.h"

enum texel_state { TEXEL_EMPTY, TEXEL_BAKED, TEXEL_CUT, TEXEL_BURIED };

/* The images of one page, with row 0 at v = 0. All are owned. */
struct lightmap {
    uint32_t width, height;
    vec3 *irradiance; /* lux */
    uint32_t *samples;
    float *error;    /* relative standard error, before denoising */
    uint8_t *states; /* enum texel_state */

    /* Each of these is NULL unless the job asks for its layer. */
    vec3 *directional[3]; /* RGB irradiance times the x, y and z of the direction that it comes from */
    vec4 *shadowmask;
    float *occlusion; /* 1 in the open */
};

struct lightmaps {
    struct lightmap *pages;
    size_t page_count;
    enum denoiser denoiser; /* the one that ran */

    struct sparse_lightmaps *groups; /* owned; each light group's own light, if the pages are a mix of them */
    size_t group_count;
};

/* Returns black images, with those of the layers. */
struct lightmap lightmap_create(struct page page, uint32_t layers);
void lightmap_free(struct lightmap *map);

static inline enum texel_state texel_state_of(struct texel_validity validity)
{
    return validity.flags & VALIDITY_BURIED ? TEXEL_BURIED : validity.flags & VALIDITY_CUT ? TEXEL_CUT : TEXEL_BAKED;
}

/* All of it is borrowed. */
struct finish_inputs {
    const struct occluders *occluders;
    const struct layout *layout;
    const struct seams *seams;
    const struct texel_validity *validities;
    const struct sums *sums; /* Texels may have no samples yet. */
    enum denoiser denoiser;
    struct messages *helpers;   /* as for tasks_run */
    const struct layout *whole; /* NULL, or the layout of which `layout` is a subset; its other texels stay black */
    const struct gbuffer *whole_gbuffers; /* NULL, or one for each page of `whole` */
};

/* The work that has been done on the pages one by one, before the steps that need them all. A zeroed one is empty. */
struct finished_pages {
    struct lightmaps lightmaps; /* with room for all pages */
    uint32_t **owners;          /* likewise; see fill.h */
    struct slivers *slivers;    /* likewise */
    size_t count;               /* of the first pages, which are done */
    struct page_buffers *ahead; /* of a lone page, if they have been made ahead */
    struct gbuffer *gbuffers;   /* with room for all pages; those that are not zero have been made ahead */
    struct uv_lookup uv_lookup; /* zero until it is first needed */
};

/* Makes room in an empty one, and settles the denoiser. */
void finished_pages_create(struct finished_pages *pages, const struct layout *layout, enum denoiser denoiser);
void finished_pages_free(struct finished_pages *pages);
const struct uv_lookup *finished_pages_uv_lookup(struct finished_pages *pages, const struct finish_inputs *inputs);

/* Goes on from `pages`, and empties that. The result is the same on any threads and ranks. */
void finish_lightmaps(const struct finish_inputs *inputs, struct finished_pages *pages, struct lightmaps *lightmaps);
void lightmaps_free(struct lightmaps *lightmaps);
