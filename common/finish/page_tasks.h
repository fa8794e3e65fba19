/* The steps of finishing that need no other page: denoising, filling and fixing leaks under walls. Each page is a task,
 * which any rank can run. */
#pragma once

#include "common/finish/fill.h"

/* The context of TASKS_FINISH_PAGES, whose parameter is the enum denoiser that runs. */
struct page_finishing_context {
    const struct texel_validity *validities;
    const struct sums *sums;

    /* The tasks fill these arrays, which have an item for each page. The items are the caller's to free. */
    struct lightmap *maps;
    uint32_t **owners; /* see fill.h */
    struct slivers *slivers;
};
