/* What finishing a page needs that does not depend on its light. A lone page's are made while a device traces it. */
#pragma once

#include "common/finish/atrous_filter.h"

/* All of it is owned. */
struct page_buffers {
    struct gbuffer gbuffer;
    struct lightmap map; /* black at first */

    /* These are empty without a denoiser. */
    struct filter_features features;    /* without their run lengths at first */
    struct signal signals[BASIC_TERMS]; /* of one term each, and zero at first */
};

/* `validities` are those of the page's texels, and `helpers` are as for tasks_run. */
struct page_buffers *page_buffers_create(const struct occluders *occluders, const struct layout *layout, uint32_t page,
                                         const struct texel_validity *validities, enum denoiser denoiser,
                                         struct messages *helpers);

/* Does the same with the page's G-buffer, which it empties. */
struct page_buffers *page_buffers_from_gbuffer(struct gbuffer *gbuffer, enum denoiser denoiser);

/* Faults in the memory that is still untouched, which finishing would otherwise wait for. */
void page_buffers_touch(const struct page_buffers *buffers);

/* `buffers` may be NULL. */
void page_buffers_destroy(struct page_buffers *buffers);
