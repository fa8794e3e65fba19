/* The steps of finishing that need no other page: denoising, filling and fixing leaks under walls. Each page is a task,
 * which any rank can run. A lone page stays on rank 0, which shares its bands instead. */
#pragma once

#include "common/finish/fill.h"

struct page_finishing_parameters {
    enum denoiser denoiser;        /* the one that runs */
    struct messages *band_helpers; /* as for tasks_run; NULL if the pages themselves are shared */
    struct gbuffer *gbuffer;       /* as in struct finish_inputs */
};

/* The context of TASKS_FINISH_PAGES. */
struct page_finishing_context {
    const struct texel_validity *validities;
    const struct sums *sums;

    /* The tasks fill these arrays, which have an item for each page. The items are the caller's to free. */
    struct lightmap *maps;
    uint32_t **owners; /* see fill.h */
    struct slivers *slivers;
};
